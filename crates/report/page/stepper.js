// The controls that move a view's panels together, and the list of its steps.

import { button, html, panel, range, reveal, scroller, stretchFor, whenSized } from "./dom.js";

const STEPS_DRAWN = 120;

/**
 * It starts at the end, where the fault shows.
 * @param {number} last
 * @param {(position: number) => string} name
 * @param {number | null} afterLast Where going on from the end leads.
 */
export function stepper(last, name, afterLast = null) {
  /** @type {((position: number) => void)[]} */
  const listeners = [];
  const slider = html("input", { type: "range", min: 0, max: last, value: last, "aria-label": "Step" });
  const readout = html("output", { "aria-live": "polite" });
  const cursor = {
    position: last,
    last,
    name,
    go(/** @type {number} */ position) {
      cursor.position = Math.max(0, Math.min(last, position));
      slider.value = String(cursor.position);
      readout.value = `step ${name(cursor.position)} of ${name(last)}`;
      for (const listener of listeners) listener(cursor.position);
    },
    follow: (/** @type {(position: number) => void} */ listener) => void listeners.push(listener),
  };
  /** @type {[string, string, string, () => number][]} */
  const moves = [
    ["|‹", "First step", "Home", () => 0],
    ["‹ Back", "Previous step", "ArrowLeft", () => cursor.position - 1],
    ["Next ›", "Next step", "ArrowRight", () => (cursor.position === last ? (afterLast ?? last) : cursor.position + 1)],
    ["›|", "Last step", "End", () => last],
  ];
  const buttons = moves.map(([sign, label, key, target]) =>
    button(sign, () => cursor.go(target()), {
      "aria-label": label,
      "aria-keyshortcuts": key,
      title: `${label} (${key.replace("Arrow", "")} key)`,
    }),
  );
  slider.addEventListener("input", () => cursor.go(slider.valueAsNumber));
  const controls = html("div", { class: "stepper", role: "group", "aria-label": "Steps" }, buttons, slider, readout);
  whenSized(controls, () => cursor.go(cursor.position));
  return { cursor, controls };
}

/**
 * Presses the button that has the key, in the stepper with the focus or else the first.
 * @param {KeyboardEvent} event
 */
export function stepByKey(event) {
  const target = event.target instanceof Element ? event.target : document.body;
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || target.matches("[type=search]")) return;
  const buttons = (target.closest(".stepped") ?? document).querySelectorAll("button");
  const pressed = [...buttons].find((one) => one.getAttribute("aria-keyshortcuts") === event.key);
  if (pressed) event.preventDefault();
  pressed?.click();
}

/** @param {string} title @param {Cursor} cursor @param {(position: number) => HTMLElement} item */
export function stepsPanel(title, cursor, item) {
  const list = html("ol");
  const box = scroller(list);
  /** @type {number | undefined} */
  let first;
  const row = (/** @type {number} */ position) => {
    const element = item(position);
    element.addEventListener("click", () => cursor.go(position));
    return element;
  };
  cursor.follow((position) => {
    const wanted = stretchFor(first, STEPS_DRAWN, cursor.last + 1, position);
    if (wanted !== first)
      list.replaceChildren(...range(wanted, Math.min(cursor.last + 1, wanted + STEPS_DRAWN)).map(row));
    first = wanted;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    list.children[position - first].setAttribute("aria-current", "step");
    reveal(box, list.children[position - first]);
  });
  return panel("steps", title, box);
}
