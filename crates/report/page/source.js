// The quoted lines of a model.

import { html, lastUpTo, panel, reveal, scroller, stretchFor } from "./dom.js";

const LINES_DRAWN = 300;

/** As in `lamp.csv:4`. @param {Place} place */
export function placeName(place) {
  return `${place.file.split(/[/\\]/).pop()}:${place.cell ?? place.line}`;
}

/** @param {Place | null} place */
export function placeLabel(place) {
  return place && html("span", { class: "place", title: place.file }, placeName(place));
}

/** @param {Part} part @param {Place} place */
function excerptOf(part, place) {
  return part.excerpts[place.file + (place.cell ? `!${place.cell.slice(0, place.cell.lastIndexOf("!"))}` : "")];
}

/** @param {Part} part @param {Place | null} place @returns {place is Place} */
export function isQuoted(part, place) {
  return place !== null && excerptOf(part, place)?.[place.line] !== undefined;
}

/** @param {number} number @param {string} line @param {boolean} followsGap */
function lineRow(number, line, followsGap) {
  // A line that wraps goes on below its own beginning.
  const text = line.replaceAll("\t", "    ");
  const indent = Math.min(16, text.length - text.trimStart().length) + 2;
  const style = `padding-left: ${indent}ch; text-indent: -${indent}ch`;
  return html("div", { class: followsGap ? "line apart" : "line", "data-line": number }, html("span", { style }, text));
}

/** A panel, and the function that marks places in it. The last place gives the file. @param {Part} part */
export function sourcePanel(part) {
  const [box, name] = [scroller(), html("span", { class: "place" })];
  /** @type {{lines: Record<string, string>, numbers: number[], first?: number} | undefined} */
  let drawn;
  /** @param {(Place | null)[]} all */
  const show = (all, isMarked = true) => {
    const places = all.filter((place) => isQuoted(part, place));
    const last = places.at(-1);
    const lines = last && excerptOf(part, last);
    for (const line of box.querySelectorAll(".current")) line.classList.remove("current");
    if (!last || !lines) return;
    if (drawn?.lines !== lines) drawn = { lines, numbers: Object.keys(lines).map(Number) };
    const first = stretchFor(drawn.first, LINES_DRAWN, drawn.numbers.length, lastUpTo(drawn.numbers, last.line));
    if (first !== drawn.first) {
      const near = drawn.numbers.slice(first, first + LINES_DRAWN);
      box.replaceChildren(...near.map((number, index) => lineRow(number, lines[number], near[index - 1] < number - 1)));
      name.replaceChildren(placeName(last).replace(/[:!][^:!]*$/, ""));
      drawn.first = first;
    }
    const row = (/** @type {Place} */ place) => box.querySelector(`[data-line="${place.line}"]`);
    for (const place of places) if (isMarked && excerptOf(part, place) === lines) row(place)?.classList.add("current");
    reveal(box, row(last));
  };
  return { element: panel("source", "Source", box, name), show };
}

/** @param {Diff} diff */
export function diffView({ title, text }) {
  const lines = text.trimEnd().split(/\r?\n/);
  const rows = lines.map((line, index) => {
    const isHead = (/** @type {number} */ at) => lines[at]?.startsWith("--- a/") && lines[at + 1]?.startsWith("+++ b/");
    if (isHead(index) || isHead(index - 1) || line.startsWith("@@")) return html("div", { class: "hunk" }, line);
    return html(line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "div", {}, line);
  });
  return panel("wide diff", title, scroller(rows));
}
