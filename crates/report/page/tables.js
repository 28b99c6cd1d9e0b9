// Tables, bars and checklists.

import { button, html, panel } from "./dom.js";

const FIRST_ROWS = 100;

/**
 * A table that draws its first rows, and more when asked to or when it is printed.
 * @template T
 * @param {string[]} heading
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} row
 * @param {number} leftOut
 */
function growingTable(heading, items, row, leftOut) {
  const body = html("tbody");
  const grow = (/** @type {number} */ count) => {
    for (const item of items.slice(body.childElementCount, count)) body.append(row(item));
    more.hidden = count >= items.length;
    more.textContent = `Show more (${items.length - body.childElementCount} left)`;
  };
  const more = button("", () => grow(body.childElementCount * 4), { class: "more" });
  const head = html(
    "thead",
    {},
    html(
      "tr",
      {},
      heading.map((text) => html("th", { scope: "col" }, text)),
    ),
  );
  const table = html("table", { class: "growing" }, head, body);
  table.addEventListener("print", () => grow(items.length));
  grow(FIRST_ROWS);
  const rest = leftOut > 0 && html("p", { class: "aside" }, `${leftOut} more are not in this page.`);
  return [html("div", { class: "sideways" }, table), more, rest];
}

/** The columns in which some row has text. @param {string[]} heading @param {string[][]} rows */
function filledColumns(heading, rows) {
  return [...heading.keys()].filter((column) => rows.some((row) => row[column]));
}

/** @param {Table} table */
export function tableView({ title, rows: [heading, ...rows], left_out }) {
  const columns = filledColumns(heading, rows);
  const row = (/** @type {string[]} */ cells) =>
    html(
      "tr",
      {},
      columns.map((column) => html("td", {}, cells[column])),
    );
  return panel(
    "table",
    title,
    growingTable(
      columns.map((column) => heading[column]),
      rows,
      row,
      left_out,
    ),
  );
}

/** @param {Bars} view */
export function barsView({ title, bars, left_out }) {
  const longest = bars.reduce((most, bar) => Math.max(most, bar.value), 0) || 1;
  /** @param {Bars["bars"][0]} bar */
  const row = ({ name, value, text, remark }) => {
    const bar = html("div", { class: "bar", style: `width: ${(100 * value) / longest}%` });
    const cells = [name, [text, remark && html("span", { class: "aside" }, ` ${remark}`)], bar];
    return html(
      "tr",
      {},
      cells.map((cell) => html("td", {}, cell)),
    );
  };
  return panel("wide bars", title, growingTable(["state", "value", ""], bars, row, left_out));
}

/** @param {Checklist} checklist */
export function checklistView({ heading, rows, tests, left_out }) {
  const columns = filledColumns(heading, rows);
  const items = tests.flatMap((test) => [-1, ...test.steps.keys()].map((step) => ({ test, step })));
  /** @param {(typeof items)[0]} item */
  const row = ({ test, step }) => {
    if (step < 0) return html("tr", { class: "test" }, html("th", { colspan: columns.length + 2 }, test.title));
    const result = step < test.passed ? "passed" : step === test.passed && test.has_failed ? "failed" : "";
    const box = (/** @type {string} */ word) => html("label", {}, html("input", { type: "checkbox" }), word);
    const cells = columns.map((column) => html("td", {}, rows[test.steps[step]][column]));
    const outcome = result ? html("span", { class: `badge ${result}` }, result) : [box("pass"), box("fail")];
    return html("tr", {}, html("td", {}, `${step + 1}`), cells, html("td", { class: "result" }, outcome));
  };
  const table = growingTable(["Step", ...columns.map((column) => heading[column]), "Result"], items, row, left_out);
  return panel(
    "wide checklist",
    "Checklist",
    table,
    button("Print", () => print()),
  );
}
