// The message sequence chart: a line for each process, and a row for each step that sends or receives.

import { fitted, html, lastUpTo, panel, range, reveal, scroller, stretchFor, svg, textWidth } from "./dom.js";

const ROW = 30;
const ROWS_DRAWN = 100;
const GUTTER = 56;

/** @param {number[]} from @param {number[]} to */
function arrow([x1, y1], [x2, y2]) {
  // A message to oneself goes round.
  const line = x1 === x2 ? `M${x1} ${y1}h18V${y2}H${x2}` : `M${x1} ${y1}L${x2} ${y2}`;
  const degrees = x1 === x2 ? 180 : (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  return [
    svg("path", { d: line }),
    svg("path", { class: "head", d: "M0 0l-9 -4v8Z", transform: `translate(${x2} ${y2}) rotate(${degrees})` }),
  ];
}

/** @param {Run} run @param {Cursor} cursor */
export function sequencePanel(run, cursor) {
  const ends = run.messages.flatMap(({ sent, received }) => (received ? [sent, received] : [sent]));
  const positions = [...new Set(ends.map(([position]) => position))].sort((a, b) => a - b);
  const pid = (/** @type {string} */ process) => Number(process.match(/\[(\d+)\]$/)?.[1] ?? 0);
  const processes = [...new Set(ends.map(([, process]) => process))].sort((a, b) => pid(a) - pid(b));
  const label = (/** @type {Message} */ message) => `${message.channel}!${message.text}`;
  const longest = [...processes, ...run.messages.map(label)].reduce(
    (most, text) => Math.max(most, textWidth(text)),
    60,
  );
  const lane = Math.min(longest + 20, processes.length > 3 ? 210 : 320);
  const inset = Math.min(lane, Math.max(textWidth(processes[0]), 40) + 12) / 2;
  const across = (/** @type {string} */ process) => GUTTER + inset + lane * processes.indexOf(process);
  const isLoose = (/** @type {Message} */ { sent, received }) => !received || received[1] === sent[1];
  const width = GUTTER + inset + lane * (processes.length - (run.messages.some(isLoose) ? 0 : 0.5));
  const names = processes.map((process) => svg("text", { x: across(process), y: 18 }, fitted(process, lane - 8)));
  const [chart, band] = [
    svg("svg", { width, role: "img", "aria-label": "The messages" }),
    svg("rect", { class: "band", width: "100%", height: ROW }),
  ];
  const box = scroller(
    html("div", { class: "names", style: `width: ${width}px` }, svg("svg", { width, height: 28 }, names)),
    chart,
  );
  let first = -1;
  /** @type {{message: Message, shape: Element}[]} */
  let drawn = [];
  const down = (/** @type {number} */ position) => (lastUpTo(positions, position) - first + 0.7) * ROW;
  /** @param {Message} message */
  const shapeOf = (message) => {
    const { sent, received } = message;
    const from = [across(sent[1]), down(sent[0])];
    const to = received ? [across(received[1]), down(received[0])] : [from[0] + lane / 2, from[1]];
    const side = to[0] < from[0] ? -1 : 1;
    const words = svg(
      "text",
      { x: from[0] + 6 * side, y: from[1] - 6, "text-anchor": side < 0 ? "end" : "start" },
      fitted(label(message), lane - 12),
    );
    const title = svg("title", {}, label(message), !received && ", not received in this run");
    return svg("g", { class: received ? "message" : "message pending" }, title, arrow(from, to), words);
  };
  const draw = () => {
    const rows = range(first, Math.min(positions.length, first + ROWS_DRAWN)).map((row) => positions[row]);
    const [height, isShown] = [(rows.length + 0.3) * ROW, new Set(rows)];
    const messages = run.messages.filter(
      ({ sent, received }) => isShown.has(sent[0]) || isShown.has(received?.[0] ?? -1),
    );
    drawn = messages.map((message) => ({ message, shape: shapeOf(message) }));
    chart.setAttribute("height", String(height));
    chart.replaceChildren(
      band,
      ...processes.map((process) => svg("path", { class: "life", d: `M${across(process)} 0V${height}` })),
      ...rows.map((position) =>
        svg("text", { class: "number", x: GUTTER - 8, y: down(position) + 2 }, cursor.name(position)),
      ),
      ...drawn.map(({ shape }) => shape),
    );
    const turn = rows.find((position) => position > (run.loop_start ?? Infinity));
    if (turn !== undefined) {
      const y = down(turn) - 0.7 * ROW;
      chart.prepend(svg("rect", { class: "turn", y, width: "100%", height: height - y }));
    }
  };
  chart.addEventListener("click", (event) => {
    cursor.go(positions[first + Math.floor((event.clientY - chart.getBoundingClientRect().top) / ROW)] ?? cursor.last);
  });
  cursor.follow((position) => {
    const wanted = stretchFor(
      first < 0 ? undefined : first,
      ROWS_DRAWN,
      positions.length,
      lastUpTo(positions, position),
    );
    if (wanted !== first) {
      first = wanted;
      draw();
    }
    band.setAttribute("y", String(down(position) - 0.7 * ROW));
    band.classList.toggle("past", positions[lastUpTo(positions, position)] !== position);
    for (const { message, shape } of drawn) {
      shape.classList.toggle("current", message.sent[0] === position || message.received?.[0] === position);
      shape.classList.toggle("later", message.sent[0] > position);
    }
    reveal(box, chart.querySelector(".current text"), true);
    reveal(box, band);
  });
  const keys = [
    run.messages.some((message) => !message.received) && html("span", { class: "key untested" }, "not received"),
    positions.some((position) => position > (run.loop_start ?? Infinity)) &&
      html("span", { class: "key looping" }, "repeats for ever"),
  ];
  const element = panel("messages", "Messages", box, ...keys);
  element.style.flexBasis = `${width + 20}px`;
  return element;
}
