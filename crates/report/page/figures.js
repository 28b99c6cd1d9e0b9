// State diagrams and plots, which kripke has drawn as SVG.

import { button, html, panel, reveal, scroller, whenSized } from "./dom.js";

/** Smaller than this, a picture's text cannot be read, so it scrolls instead. */
const SMALLEST_SCALE = 0.72;
/** @type {Mark[]} From the worst. */
const MARKS = ["failed", "untested", "passed", "covered"];

/**
 * @param {Part} part
 * @param {{title: string, picture: number}} figure
 * @param {Child[]} tools
 */
function picturePanel(part, { title, picture }, ...tools) {
  const parsed = new DOMParser().parseFromString(part.pictures[picture], "image/svg+xml");
  const image = /** @type {SVGSVGElement} */ (
    document.adoptNode(parsed.querySelector("svg") ?? parsed.documentElement)
  );
  const [box, { width, height }] = [scroller(image), image.viewBox.baseVal];
  image.setAttribute("role", "img");
  image.setAttribute("aria-label", title);
  // A plot is read by its shape, and a diagram by its text.
  let isWhole = !image.querySelector("[data-node]");
  const resize = () => {
    const room = Number.parseFloat(getComputedStyle(box).maxHeight) - 4;
    const fit = Math.min(1, (box.clientWidth - 4) / width, room / height || 1);
    image.style.width = `${width * (isWhole ? fit : Math.max(fit, SMALLEST_SCALE))}px`;
    zoom.hidden = fit >= SMALLEST_SCALE;
    zoom.setAttribute("aria-pressed", String(isWhole));
    reveal(box, image.querySelector("[data-node].current, [data-edges].failed, [data-node].defect"), true);
  };
  const zoom = button("Show all", () => {
    isWhole = !isWhole;
    resize();
  });
  const element = panel("figure", title, box, ...tools, zoom);
  element.style.flexBasis = `${Math.max(300, width + 10)}px`;
  whenSized(element, resize);
  /** @param {string} name @returns {[Element, number[]][]} */
  const numbered = (name) =>
    [...image.querySelectorAll(`[${name}]`)].map((one) => [
      one,
      (one.getAttribute(name)?.match(/\d+/g) ?? []).map(Number),
    ]);
  return { element, box, nodes: numbered("data-node"), edges: numbered("data-edges") };
}

/** @param {[Element, number[]][]} parts @param {number[]} wanted */
function pickOut(parts, wanted) {
  const isWanted = (/** @type {number} */ number) => wanted.includes(number);
  return parts.filter(([element, numbers]) => element.classList.toggle("current", numbers.some(isWanted)))[0]?.[0];
}

/** @param {Part} part @param {Figure} figure */
export function figureView(part, figure) {
  const marks = new Map(figure.marks);
  const legend = MARKS.filter((mark) => figure.marks.some(([, own]) => own === mark));
  const keys = legend.map((mark) => html("span", { class: `key ${mark}` }, mark));
  const { element, nodes, edges } = picturePanel(part, figure, ...keys);
  pickOut(nodes, figure.nodes);
  for (const [edge, numbers] of edges) {
    // One arrow may stand for several transitions, and shows the worst.
    const worst = MARKS.find((mark) => numbers.some((number) => marks.get(number) === mark));
    if (worst) edge.classList.add(worst);
  }
  element.classList.add("large");
  return element;
}

/** @param {Part} part @param {Scene} scene @param {Cursor} cursor */
export function scenePanel(part, scene, cursor) {
  const { element, box, nodes, edges } = picturePanel(part, scene);
  cursor.follow((position) => {
    const [active, taken] = scene.frames[position] ?? [[], []];
    pickOut(edges, taken);
    reveal(box, pickOut(nodes, active), true);
  });
  return element;
}
