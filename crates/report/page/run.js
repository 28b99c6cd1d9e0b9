// A run, with the panels that fit its model.

import { html, prose } from "./dom.js";
import { scenePanel } from "./figures.js";
import { sequencePanel } from "./sequence.js";
import { variablesPanel, waveformPanel } from "./signals.js";
import { isQuoted, placeLabel, sourcePanel } from "./source.js";
import { stepper, stepsPanel } from "./stepper.js";

/** @param {Run} run @param {number} position */
function statementsAt(run, position) {
  return (run.steps[position - 1]?.statements ?? []).map((number) => run.statements[number]);
}

/** @param {Run} run @param {Cursor} cursor @param {number} position */
function stepItem(run, cursor, position) {
  const { events = [], output = "" } = run.steps[position - 1] ?? {};
  const statements = statementsAt(run, position).map(({ process, text, place }) =>
    html("div", {}, placeLabel(place), html("b", {}, process), " ", html("code", {}, text || "(goes on)")),
  );
  const body = [
    position === 0 && "the start",
    run.left_out?.before === position - 1 &&
      html("div", { class: "aside" }, `after ${run.left_out.steps} steps that are too many to keep`),
    run.loop_start === position - 1 && html("div", { class: "aside" }, "the loop starts here"),
    ...statements,
    ...events.map((event) => html("div", { class: "aside" }, event)),
    output && html("samp", {}, output),
  ];
  const isLooping = position > (run.loop_start ?? Infinity);
  return html(
    "li",
    isLooping ? { class: "looping" } : {},
    html("span", { class: "number" }, cursor.name(position)),
    html("div", {}, body),
  );
}

/** @param {Part} part @param {Run} run @param {Cursor} cursor */
function followingSource(part, run, cursor) {
  const { element, show } = sourcePanel(part);
  cursor.follow((position) =>
    show(
      statementsAt(run, Math.max(1, position)).map((statement) => statement.place),
      position > 0,
    ),
  );
  return element;
}

/** @param {Part} part @param {Run} run @param {Entry} entry */
export function runView(part, run, entry) {
  const { steps, left_out, loop_start } = run;
  const name = (/** @type {number} */ position) =>
    String(position + (left_out && position > left_out.before ? left_out.steps : 0));
  const { cursor, controls } = stepper(steps.length, name, loop_start === null ? null : loop_start + 1);
  const isTold = steps.some((step) => step.statements.length > 0 || step.events);
  // A name in parentheses is that of a machine's state, which the diagram and the steps show already.
  const hasValues = run.signals.some((signal) => !signal.name.startsWith("("));
  const isWavy = hasValues || run.signals.length > 1 || run.truths.length > 0;
  const waveform = steps.length > 0 && isWavy && waveformPanel(run, cursor);
  const scenes = run.scenes.map((scene) => scenePanel(part, scene, cursor));
  const variables = hasValues && variablesPanel(run.signals, cursor);
  const told = isTold && [
    stepsPanel("Steps", cursor, (position) => stepItem(run, cursor, position)),
    run.statements.some((statement) => isQuoted(part, statement.place)) && followingSource(part, run, cursor),
  ];
  const messages = run.messages.length > 0 && sequencePanel(run, cursor);
  const panels = told ? [...scenes, ...told, variables, messages, waveform] : [waveform, variables, ...scenes];
  const standing = run.standing.map(({ text, place }) =>
    html("li", {}, html("code", {}, text), " ", placeLabel(place)),
  );
  const ending = [
    run.conclusion !== entry.text && html("p", {}, html("b", {}, "At the end: "), prose(run.conclusion)),
    standing.length > 0 &&
      html("details", {}, html("summary", {}, "Where it stands at the end"), html("ul", {}, standing)),
  ];
  return html(
    "div",
    { class: "stepped" },
    html("div", { class: "ending" }, ending),
    controls,
    html("div", { class: "panels" }, panels),
  );
}
