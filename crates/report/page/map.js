// Which rules touch which entities: what they watch on the left, and what they command on the right.

import { breakable, button, filterBox, html, panel, svg, whenSized } from "./dom.js";
import { placeName } from "./source.js";

/** More lines than these rules have cannot be followed by eye. */
const RULES_DRAWN = innerWidth < 640 ? 3 : 8;

/**
 * The box of each entity. Those that are in just the same lists share one, and so share their lines.
 * @param {number[][]} lists
 * @param {(entity: number) => HTMLElement} node
 */
function grouped(lists, node) {
  /** @type {Map<string, HTMLElement>} */
  const boxes = new Map();
  const sets = lists.map((list) => new Set(list));
  const entries = [...new Set(lists.flat())].map((entity) => {
    const key = sets.map((set) => Number(set.has(entity))).join("");
    const box = boxes.get(key) ?? html("span", { class: "group" });
    boxes.set(key, box);
    box.append(node(entity));
    return /** @type {const} */ ([entity, box]);
  });
  return new Map(entries);
}

/** @param {RuleMap} map */
export function mapView({ entities, rules }) {
  const writers = entities.map(() => 0);
  for (const rule of rules) for (const entity of rule.writes) writers[entity]++;
  // Rules with a finding come first, and those that share an entity lie together.
  const busiest = (/** @type {RuleMap["rules"][0]} */ rule) =>
    [...rule.writes].sort((a, b) => writers[b] - writers[a])[0] ?? -1;
  const ranked = [...rules].sort(
    (a, b) =>
      Number(b.has_finding) - Number(a.has_finding) ||
      (writers[busiest(b)] ?? 0) - (writers[busiest(a)] ?? 0) ||
      busiest(a) - busiest(b),
  );
  const [body, count] = [html("div", { class: "columns" }), html("span", { class: "aside", "aria-live": "polite" })];
  let [chosen, first] = [ranked, 0];
  /** @param {(name: string) => boolean} matches */
  const choose = (matches) => {
    const touches = (/** @type {number} */ entity) => matches(entities[entity]);
    chosen = ranked.filter(
      (rule) => matches(rule.name) || [rule.triggers, rule.reads, rule.writes].some((list) => list.some(touches)),
    );
    turnTo(0);
  };
  const filter = filterBox("Rule or entity", choose);
  const [back, on] = [-1, 1].map((way) =>
    button(way < 0 ? "‹" : "›", () => turnTo(first + way * RULES_DRAWN), {
      "aria-label": way < 0 ? "Earlier rules" : "Later rules",
    }),
  );
  const turnTo = (/** @type {number} */ index) => {
    first = index;
    const shown = chosen.slice(first, first + RULES_DRAWN);
    [back.disabled, on.disabled] = [first === 0, first + RULES_DRAWN >= chosen.length];
    back.hidden = on.hidden = chosen.length <= RULES_DRAWN;
    count.textContent =
      shown.length < rules.length
        ? `rules ${Math.min(first + 1, chosen.length)}–${first + shown.length} of ${chosen.length}`
        : "";
    /** @param {string} name @param {Record<string, string>} attributes @param {Child} remark */
    const node = (name, attributes, remark = null) =>
      button(
        [...breakable(name), remark],
        () => {
          filter.value = filter.value === name ? "" : name;
          choose((own) => !filter.value || own === name);
          filter.focus({ preventScroll: true });
        },
        attributes,
      );
    const watched = grouped(
      shown.flatMap((rule) => [rule.triggers, rule.reads]),
      (entity) => node(entities[entity], {}),
    );
    const commanded = grouped(
      shown.map((rule) => rule.writes),
      (entity) =>
        writers[entity] > 1
          ? node(entities[entity], { class: "shared" }, html("span", { class: "aside" }, ` ${writers[entity]} rules`))
          : node(entities[entity], {}),
    );
    const middle = shown.map((rule) =>
      node(rule.name, { class: rule.has_finding ? "rule flagged" : "rule", title: placeName(rule.place) }),
    );
    const [links, columns] = [
      svg("svg", { "aria-hidden": "true" }),
      [[...new Set(watched.values())], middle, [...new Set(commanded.values())]],
    ];
    body.replaceChildren(
      links,
      ...["watched", "rule", "commanded"].map((name, column) =>
        html("div", {}, html("h4", {}, name), html("div", {}, columns[column])),
      ),
    );
    const origin = body.getBoundingClientRect();
    /** @param {string} kind @param {Element | undefined} from @param {Element | undefined} to */
    const link = (kind, from, to) => {
      if (!from || !to) return;
      const [a, b] = [from.getBoundingClientRect(), to.getBoundingClientRect()];
      const [x1, x2] = [a.right, b.left].map((x) => x - origin.left);
      const [y1, y2] = [a, b].map((box) => box.top + box.height / 2 - origin.top);
      const path = svg("path", {
        class: kind,
        d: `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`,
      });
      for (const end of [from, to]) {
        for (const type of ["pointerenter", "focusin"]) end.addEventListener(type, () => path.classList.add("lit"));
        for (const type of ["pointerleave", "focusout"]) end.addEventListener(type, () => path.classList.remove("lit"));
      }
      return path;
    };
    /** @param {number[]} own @param {Map<number, Element>} boxes */
    const ends = (own, boxes) => [...new Set(own.map((entity) => boxes.get(entity)))];
    const paths = shown.flatMap((rule, index) => [
      ...ends(rule.reads, watched).map((box) => link("reads", box, middle[index])),
      ...ends(rule.triggers, watched).map((box) => link("triggers", box, middle[index])),
      ...ends(rule.writes, commanded).map((box) => link("writes", middle[index], box)),
    ]);
    links.append(...paths.filter((path) => path !== undefined));
  };
  whenSized(body, () => turnTo(first));
  const keys = [
    ["truth", "triggers"],
    ["reads", "is tested"],
    ["", "commands"],
  ].map(([kind, words]) => html("span", { class: `key ${kind}` }, words));
  const flagged = rules.some((rule) => rule.has_finding) && html("span", { class: "key gapped" }, "has a finding");
  return panel("wide map", "Rules and entities", body, ...keys, flagged, count, back, on, filter);
}
