// Making elements. A string always becomes a text node, so no text from a model is read as markup.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {(Child | Child[])[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Child | Child[])[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Child | Child[]} label
 * @param {() => void} action
 * @param {Record<string, string | number>} attributes
 */
export function button(label, action, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} label
 * @param {(matches: (text: string) => boolean) => void} onChange
 */
export function filterBox(label, onChange) {
  const box = html("input", { type: "search", placeholder: label, "aria-label": label });
  box.addEventListener("input", () => onChange((text) => text.toLowerCase().includes(box.value.trim().toLowerCase())));
  return box;
}

/**
 * @param {string} kind
 * @param {string} title
 * @param {Child | Child[]} body
 * @param {Child[]} tools
 */
export function panel(kind, title, body, ...tools) {
  const heading = html("header", {}, html("h3", {}, title), tools);
  return html("section", { class: `panel ${kind}`, "aria-label": title }, heading, body);
}

/** A box that scrolls, also by the keyboard. @param {(Child | Child[])[]} children */
export function scroller(...children) {
  return html("div", { class: "scroller", tabindex: 0 }, ...children);
}

/**
 * Scrolls the box, and not the page, until the element is in sight.
 * @param {Element} box
 * @param {Element | null | undefined} element
 */
export function reveal(box, element, sideways = false) {
  if (!element) return;
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  const margin = Math.min(40, outer.height / 8);
  if (inner.top < outer.top + margin || inner.bottom > outer.bottom - margin) {
    box.scrollTop += inner.top - outer.top - Math.max(0, (box.clientHeight - inner.height) / 2);
  }
  if (sideways && (inner.left < outer.left || inner.right > outer.right)) {
    box.scrollLeft += inner.left - outer.left - Math.max(0, (box.clientWidth - inner.width) / 2);
  }
}

/**
 * Calls `draw` once the element has a width, and whenever that changes.
 * @param {Element} element
 * @param {() => void} draw
 */
export function whenSized(element, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    // Drawing may change sizes, which an observer must not do. By the next frame the element may be gone.
    requestAnimationFrame(() => element.clientWidth > 0 && draw());
  }).observe(element);
}

/**
 * Only a stretch of a long list is drawn. This gives its first index, which stays while `wanted` is well inside.
 * @param {number | undefined} first
 * @param {number} size
 * @param {number} count
 * @param {number} wanted
 */
export function stretchFor(first, size, count, wanted) {
  const margin = Math.floor(size / 8);
  if (first !== undefined && wanted >= first + margin && wanted < first + size - margin) return first;
  return Math.max(0, Math.min(count - size, wanted - Math.floor(size / 2)));
}

/**
 * The index of the last of the rising numbers that is at most `wanted`, or -1.
 * @param {number[]} numbers
 * @param {number} wanted
 */
export function lastUpTo(numbers, wanted) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= wanted) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {number} from @param {number} to */
export function range(from, to) {
  return Array.from({ length: Math.max(0, to - from) }, (_, offset) => from + offset);
}

/** The width of a character in the small fixed font. */
export const LETTER = 7.3;

/** In that font, where an ideograph takes two places. @param {string} text */
export function textWidth(text) {
  return LETTER * (text.length + (text.match(/[\u2e80-\ud7ff\uff00-\uff60]/g)?.length ?? 0));
}

/** @param {string} text @param {number} width */
export function fitted(text, width) {
  if (textWidth(text) <= width) return text;
  const letters = [...text].slice(0, Math.max(0, Math.floor(width / LETTER)));
  while (letters.length > 0 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return letters.length > 0 ? `${letters.join("")}…` : "";
}

/** A message in which `names` stand between backticks. @param {string} text */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? html("code", {}, piece) : piece));
}

/** A long name, which may wrap between its parts. @param {string} name */
export function breakable(name) {
  return name.split(/(?<=[:._])/).flatMap((piece) => [piece, html("wbr")]);
}
