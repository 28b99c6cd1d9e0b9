// A home over time: a lane for each entity and each rule, beside the story.

import { breakable, html, panel, prose, reveal, scroller, textWidth, whenSized } from "./dom.js";
import { isQuoted, placeLabel, sourcePanel } from "./source.js";
import { stepper, stepsPanel } from "./stepper.js";

/** The least width for each time at which something happens. */
const POINT_WIDTH = 40;

/** @param {number} from @param {number} to */
function between(from, to) {
  return `left: ${100 * from}%; width: ${100 * (to - from)}%`;
}

/** @param {Timeline} timeline @param {Lanes} layout @param {Cursor} cursor */
function lanesPanel({ title, moments }, layout, cursor) {
  /** @param {Lanes["lanes"][0]} lane */
  const track = (lane) => {
    const stretches = lane.stretches.map(({ from, to, text, is_active }, index, all) =>
      html(
        "span",
        { class: is_active ? "stretch active" : "stretch", style: between(from, to), title: text },
        !(all[index + 1]?.from < to) && text,
      ),
    );
    const marks = lane.moments.map((index) =>
      html("i", { style: `left: ${100 * layout.places[index]}%`, title: moments[index].text }),
    );
    const name = html("div", { class: "name", title: lane.name }, breakable(lane.name));
    return html(
      "div",
      { class: lane.is_rule ? "lane rule" : "lane" },
      name,
      html("div", { class: "track" }, stretches, marks),
    );
  };
  const ticks = layout.ticks.map(([place, text]) => html("span", { style: `left: ${100 * place}%` }, text));
  const ruler = html("div", { class: "track" }, ticks);
  const now = html("div", { class: "now" });
  const lines = layout.ticks.map(([place]) => html("div", { class: "tick", style: `left: ${100 * place}%` }));
  const gap = layout.gap && html("div", { class: "gap", style: between(...layout.gap) }, "gap");
  const overlay = html("div", { class: "overlay" }, lines, gap, now);
  const longest = layout.lanes.reduce((most, lane) => Math.max(most, textWidth(lane.name)), 0);
  const style = `--name: min(${Math.min(280, longest + 24)}px, 30vw); --track: ${layout.points > 8 ? POINT_WIDTH * layout.points : 0}px`;
  const lanes = html(
    "div",
    { class: "lanes", style },
    html("div", { class: "lane times" }, html("div", { class: "name" }), ruler),
    layout.lanes.map(track),
    overlay,
  );
  const box = scroller(lanes);
  whenSized(ruler, () => {
    let free = -Infinity;
    const width = ruler.clientWidth;
    for (const [index, [place, text]] of layout.ticks.entries()) {
      ticks[index].hidden = place * width - textWidth(text) / 2 < free;
      if (!ticks[index].hidden) free = place * width + textWidth(text) / 2 + 4;
    }
  });
  lanes.addEventListener("click", (event) => {
    const { left, width } = overlay.getBoundingClientRect();
    cursor.go(layout.places.findLastIndex((place) => left + place * width <= event.clientX + 8));
  });
  cursor.follow((position) => {
    now.style.left = `${100 * layout.places[position]}%`;
    const [outer, inner] = [box.getBoundingClientRect(), now.getBoundingClientRect()];
    if (inner.left < outer.left + outer.width / 3 || inner.left > outer.right - 20)
      box.scrollLeft += inner.left - outer.left - 0.6 * outer.width;
    reveal(box, lanes.children[1 + layout.lanes.findIndex((lane) => lane.moments.includes(position))]);
  });
  const keys = [
    html("span", { class: "key acts" }, "a rule acts"),
    layout.gap && html("span", { class: "key gapped" }, "should run, and does not"),
    !layout.is_to_scale && html("span", { class: "aside" }, "time is not to scale"),
  ];
  return panel("wide timeline", title, box, ...keys);
}

/** @param {Part} part @param {Timeline} timeline */
export function timelineView(part, timeline) {
  const { moments, layout, conclusion } = timeline;
  const { cursor, controls } = stepper(moments.length - 1, (position) => String(position + 1));
  const story = stepsPanel("What happens", cursor, (position) => {
    const { time, actor, text, place } = moments[position];
    const line = html("div", {}, placeLabel(place), actor && html("b", {}, `${actor} `), text);
    return html(
      "li",
      {},
      html("span", { class: "number time" }, time === moments[position - 1]?.time ? "" : time),
      line,
    );
  });
  const source = moments.some((moment) => isQuoted(part, moment.place)) ? sourcePanel(part) : null;
  if (source) {
    source.show([moments.findLast((moment) => isQuoted(part, moment.place))?.place ?? null], false);
    cursor.follow((position) => source.show([moments[position].place]));
  }
  const ending = conclusion && html("p", {}, html("b", {}, "At the end: "), prose(conclusion));
  const panels = [layout && lanesPanel(timeline, layout, cursor), story, source?.element];
  return html("div", { class: "stepped timed" }, ending, controls, html("div", { class: "panels" }, panels));
}
