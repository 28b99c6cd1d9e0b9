// The values along a run: as a table for one position, and as a waveform.

import {
  breakable,
  filterBox,
  fitted,
  html,
  lastUpTo,
  panel,
  range,
  reveal,
  scroller,
  stretchFor,
  svg,
  textWidth,
} from "./dom.js";

const MOST_VARIABLES = 150;
const MOST_WAVES = 60;
const WAVE_HEIGHT = 26;
const LEVELS = new Map([
  ["true", 5],
  ["TRUE", 5],
  ["false", 21],
  ["FALSE", 21],
]);

/** Empty where it has none. @param {Signal} signal @param {number} position */
function valueAt(signal, position) {
  return signal.values[lastUpTo(signal.at, position)] ?? "";
}

/** Those that the conclusion names come first. @param {Signal[]} signals */
function byWeight(signals) {
  return [...signals].sort((a, b) => Number(b.matters) - Number(a.matters));
}

/** @param {Signal} signal */
function signalName(signal) {
  return [...breakable(signal.name), signal.is_input && html("span", { class: "aside" }, " input")];
}

/** @param {Signal[]} all @param {Cursor} cursor */
export function variablesPanel(all, cursor) {
  const [body, rest] = [html("tbody"), html("p", { class: "aside" })];
  const box = scroller(html("table", {}, body), rest);
  let signals = byWeight(all);
  const draw = () => {
    const rows = signals.flatMap((signal) => {
      const [value, before] = [valueAt(signal, cursor.position), valueAt(signal, Math.max(0, cursor.position - 1))];
      return value ? [{ signal, value, before, isChanged: value !== before }] : [];
    });
    // Of too many, those that changed are kept.
    let room = MOST_VARIABLES - rows.filter((row) => row.isChanged).length;
    const shown = rows.filter((row) => row.isChanged || room-- > 0).slice(0, 2 * MOST_VARIABLES);
    const row = (/** @type {(typeof rows)[0]} */ { signal, value, before, isChanged }) =>
      html(
        "tr",
        { class: `${isChanged ? "changed" : ""} ${signal.matters ? "matters" : ""}` },
        html("th", { scope: "row" }, signalName(signal)),
        html(
          "td",
          {},
          html("span", { class: "value" }, value),
          isChanged && html("span", { class: "aside" }, before ? ` was ${before}` : " new"),
        ),
      );
    body.replaceChildren(...shown.map(row));
    rest.textContent = rows.length > shown.length ? `${rows.length - shown.length} more; the filter finds them.` : "";
    reveal(box, body.querySelector(".changed"));
  };
  const filter = filterBox("Filter", (matches) => {
    signals = byWeight(all).filter((signal) => matches(signal.name));
    draw();
  });
  cursor.follow(draw);
  return panel("variables", "Variables", box, all.length > 12 && filter);
}

/**
 * The positions from `first` and before `end`, each `column` wide.
 * @param {Signal} signal
 * @param {number} first
 * @param {number} end
 * @param {number} column
 */
function wave(signal, first, end, column) {
  const changes = range(Math.max(0, lastUpTo(signal.at, first)), lastUpTo(signal.at, end - 1) + 1);
  const shapes = changes.flatMap((index) => {
    const value = signal.values[index];
    const [left, right] = [Math.max(first, signal.at[index]), Math.min(end, signal.at[index + 1] ?? end)].map(
      (at) => (at - first) * column,
    );
    const [level, before] = [LEVELS.get(value), left > 0 ? LEVELS.get(signal.values[index - 1]) : undefined];
    if (!value) return [svg("path", { class: "open", d: `M${left} 13H${right}` })];
    if (level !== undefined) {
      const fill = svg("path", { class: "high", d: `M${left} ${level}H${right}V21H${left}Z` });
      return [fill, svg("path", { class: "level", d: `M${left} ${before ?? level}V${level}H${right}` })];
    }
    const outline = svg(
      "path",
      { class: "bus", d: `M${left} 13l3 -9H${right - 3}l3 9l-3 9H${left + 3}Z` },
      svg("title", {}, value),
    );
    return [outline, svg("text", { x: (left + right) / 2, y: 17 }, fitted(value, right - left - 6))];
  });
  return svg("svg", { width: (end - first) * column, height: WAVE_HEIGHT, "aria-hidden": "true" }, shapes);
}

/** @param {Run} run @param {Cursor} cursor */
export function waveformPanel(run, cursor) {
  const moving = byWeight(run.signals).filter((signal) => signal.matters || signal.at.some((at) => at > 0));
  const [grid, count] = [html("div", { class: "waves" }), cursor.last + 1];
  const box = scroller(grid);
  const marker = html("div", { class: "marker" });
  let signals = moving;
  /** @type {number | undefined} */
  let first;
  let [column, drawn] = [0, ""];
  const draw = () => {
    const shown = signals.slice(0, MOST_WAVES);
    const names = [...run.truths, ...shown].map(
      (one) => textWidth(one.name) + 12 * (one.depth ?? 0) + (one.is_input ? 64 : 24),
    );
    const margin = Math.floor(Math.min(box.clientWidth * 0.42, Math.max(80, ...names)));
    const room = Math.max(1, box.clientWidth - margin - 2);
    const values = shown.flatMap((one) =>
      one.values
        .slice(0, 50)
        .filter((value) => !LEVELS.has(value))
        .map(textWidth),
    );
    const least = Math.max(
      textWidth(cursor.name(cursor.last)) + 10,
      26,
      Math.min(room / 4, 84, Math.max(0, ...values) + 8),
    );
    const size = Math.max(1, Math.min(count, Math.floor(room / least)));
    [column, first] = [Math.min(160, room / size), stretchFor(first, size, count, cursor.position)];
    const [start, end] = [first, first + size];
    marker.style.cssText = `left: ${margin + (cursor.position - start) * column}px; width: ${column}px`;
    if (drawn === `${start} ${room}`) return;
    drawn = `${start} ${room}`;
    const ticks = range(start, end).map((at) =>
      svg("text", { x: (at - start + 0.5) * column, y: 17 }, cursor.name(at)),
    );
    /** @param {Signal} signal */
    const row = (signal) => {
      const style = `padding-left: ${8 + 12 * Math.min(signal.depth ?? 0, 6)}px`;
      const name = html("div", { style, title: signal.name }, signalName(signal));
      return html(
        "div",
        { class: signal.depth === undefined ? "wave" : "wave truth" },
        name,
        wave(signal, start, end, column),
      );
    };
    const ruler = html(
      "div",
      { class: "wave ruler" },
      html("div", {}, "step"),
      svg("svg", { width: size * column, height: WAVE_HEIGHT }, ticks),
    );
    grid.style.setProperty("--margin", `${margin}px`);
    grid.replaceChildren(ruler, ...run.truths.map(row), ...shown.map(row), marker);
    if (run.loop_start !== null && run.loop_start < end) {
      const from = Math.max(run.loop_start, start);
      grid.append(
        html("div", {
          class: "loop",
          style: `left: ${margin + (from - start) * column}px; width: ${(end - from) * column}px`,
        }),
      );
    }
    if (signals.length > shown.length)
      grid.append(html("p", { class: "aside" }, `${signals.length - shown.length} more; the filter finds them.`));
  };
  grid.addEventListener("click", (event) => {
    const offset = event.clientX - (grid.querySelector("svg")?.getBoundingClientRect().left ?? 0);
    if (offset >= 0) cursor.go((first ?? 0) + Math.floor(offset / column));
  });
  const filter = filterBox("Filter", (matches) => {
    [signals, drawn] = [moving.filter((signal) => matches(signal.name)), ""];
    draw();
  });
  cursor.follow(draw);
  const keys = [
    run.truths.length > 0 && html("span", { class: "key truth" }, "parts of the property"),
    run.truths.some((truth) => truth.values.includes("")) &&
      html("span", { class: "key untested" }, "not settled by this run"),
    run.loop_start !== null && html("span", { class: "key looping" }, "repeats for ever"),
  ];
  return (
    moving.length + run.truths.length > 0 && panel("waveform", "Waveform", box, ...keys, moving.length > 12 && filter)
  );
}
