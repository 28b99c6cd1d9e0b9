// The verdicts, worst first, and the views of the chosen one.

import { button, filterBox, html, prose, reveal, whenSized } from "./dom.js";
import { figureView } from "./figures.js";
import { mapView } from "./map.js";
import { runView } from "./run.js";
import { diffView, isQuoted, placeLabel, sourcePanel } from "./source.js";
import { stepByKey } from "./stepper.js";
import { barsView, checklistView, tableView } from "./tables.js";
import { timelineView } from "./timeline.js";

/** @type {[Grade, string, string][]} From the worst, each with its words for one and for more. */
const GRADES = [
  ["broken", "could not be checked", "could not be checked"],
  ["failed", "failed", "failed"],
  ["warning", "warning", "warnings"],
  ["undecided", "undecided", "undecided"],
  ["computed", "computed", "computed"],
  ["note", "note", "notes"],
  ["passed", "passed", "passed"],
  ["overview", "", ""],
];
/** Passed tests may be thousands. */
const MOST_LISTED = 500;

/** @param {Part} part @param {Entry} entry @param {View} view @returns {HTMLElement} */
function viewOf(part, entry, view) {
  switch (view.kind) {
    case "run":
      return runView(part, view, entry);
    case "timeline":
      return timelineView(part, view);
    case "diff":
      return diffView(view);
    case "map":
      return mapView(view);
    case "figure":
      return figureView(part, view);
    case "bars":
      return barsView(view);
    case "table":
      return tableView(view);
    case "checklist":
      return checklistView(view);
  }
}

/** @param {Entry} entry */
function badge(entry) {
  return html("span", { class: `badge ${entry.grade}` }, entry.verdict);
}

/** @param {Part} part @param {Entry} entry */
function detailOf(part, entry) {
  /** @param {string} label @param {string | null} text */
  const labelled = (label, text) => text && html("p", {}, html("b", {}, label), prose(text));
  const views = entry.views.map((view) => viewOf(part, entry, view));
  const hasSource = views.some((view) => view.querySelector(".source"));
  if (isQuoted(part, entry.place) && !hasSource) {
    const { element, show } = sourcePanel(part);
    element.classList.add("brief");
    whenSized(element, () => show([...entry.places.map((remark) => remark.place), entry.place]));
    views.push(element);
  }
  const places = entry.places.map(({ text, place }) => html("li", {}, text, " ", placeLabel(place)));
  return [
    html("h2", {}, badge(entry), " ", entry.name, " ", placeLabel(entry.place)),
    html("p", { class: "claim" }, prose(entry.text)),
    entry.meaning && html("p", { class: "aside" }, entry.meaning),
    places.length > 0 && html("ul", {}, places),
    ...entry.remarks.map((remark) => html("p", {}, prose(remark))),
    labelled("Waived: ", entry.waiver),
    labelled("What to do: ", entry.hint),
    html("div", { class: "panels" }, views),
  ];
}

function themeButton() {
  const [root, dark] = [document.documentElement, matchMedia("(prefers-color-scheme: dark)")];
  const choose = (/** @type {boolean} */ isDark) => {
    root.classList.toggle("dark", isDark);
    element.textContent = isDark ? "Light" : "Dark";
  };
  const element = button("", () => choose(!root.classList.contains("dark")), { title: "Change the theme" });
  dark.addEventListener("change", () => choose(dark.matches));
  choose(dark.matches);
  return element;
}

/** @param {Part[]} parts */
function showReport(parts) {
  const all = parts.flatMap((part) => part.entries.map((entry) => ({ part, entry })));
  const results = GRADES.flatMap(([grade]) => all.filter(({ entry }) => entry.grade === grade));
  const [list, detail] = [html("nav", { "aria-label": "Results" }), html("main")];
  const chosen = () => Math.min(results.length, Number(location.hash.match(/^#([1-9]\d*)$/)?.[1] ?? 1)) - 1;
  const markChosen = () => {
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const link = list.querySelector(`[href="#${chosen() + 1}"]`);
    link?.setAttribute("aria-current", "true");
    reveal(list, link);
  };
  const drawList = (/** @type {(text: string) => boolean} */ matches) => {
    const found = [...results.entries()].filter(([, { part, entry }]) =>
      matches(`${entry.verdict} ${entry.name} ${entry.text} ${part.name}`),
    );
    const shown = found.filter(([, { entry }], rank) => rank < MOST_LISTED || entry.grade === "overview");
    const links = shown.map(([index, { part, entry }]) => {
      const model = parts.length > 1 && html("span", { class: "place" }, part.name);
      return html(
        "a",
        { href: `#${index + 1}` },
        badge(entry),
        html("b", {}, entry.name),
        html("span", {}, model, prose(entry.text)),
      );
    });
    list.replaceChildren(...links);
    if (found.length > shown.length)
      list.append(html("p", { class: "aside" }, `${found.length - shown.length} more; the filter finds them.`));
    markChosen();
  };
  const drawDetail = () => {
    const { part, entry } = results[chosen()] ?? {};
    detail.replaceChildren(html("article", {}, entry ? detailOf(part, entry) : "The model states no property."));
    markChosen();
  };
  const tally = GRADES.map(([grade, one, more]) => {
    const count = all.filter(({ entry }) => entry.grade === grade).length;
    return (
      count > 0 &&
      one &&
      (results.length > 1 || grade !== "computed") &&
      html("span", { class: `badge ${grade}` }, `${count} ${count === 1 ? one : more}`)
    );
  });
  const remarks = parts.flatMap((part) =>
    [...new Set(part.remarks)].map((text) => html("li", {}, parts.length > 1 && `${part.name}: `, prose(text))),
  );
  const limits = html(
    "details",
    remarks.length <= 2 ? { open: "" } : {},
    html("summary", {}, `Assumed or left out (${remarks.length})`),
    html("ul", {}, remarks),
  );
  const title = html("h1", {}, parts.length === 1 ? parts[0].name : `${parts.length} models`);
  const tools = html(
    "div",
    { class: "tools" },
    results.length > 8 && filterBox("Filter the results", drawList),
    themeButton(),
  );
  // One result is its own heading.
  list.hidden = results.length < 2;
  document.body.replaceChildren(
    html("header", {}, title, html("div", {}, tally), tools),
    list,
    ...(remarks.length > 0 ? [limits] : []),
    detail,
  );
  list.addEventListener("keydown", (event) => {
    const link = /** @type {Element} */ (event.target);
    const next =
      event.key === "ArrowDown" ? link.nextElementSibling : event.key === "ArrowUp" && link.previousElementSibling;
    if (!(next instanceof HTMLAnchorElement)) return;
    event.preventDefault();
    location.replace(next.href);
    next.focus();
  });
  addEventListener("hashchange", drawDetail);
  drawList(() => true);
  drawDetail();
}

addEventListener("keydown", stepByKey);
addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll(".growing")) table.dispatchEvent(new Event("print"));
});
showReport(JSON.parse(document.getElementById("data")?.textContent ?? "").parts);
