// A page describes itself with h, and render changes only what differs from the last description.
// So the focus, the selection and the scroll outlive an update.

/**
 * @typedef {object} Handlers
 * @property {(event: MouseEvent) => void} [onclick]
 * @property {(event: InputEvent & {target: HTMLInputElement}) => void} [oninput]
 * @property {(event: Event & {target: HTMLInputElement}) => void} [onchange]
 * @property {(event: SubmitEvent & {target: HTMLFormElement}) => void} [onsubmit]
 */

/**
 * Attributes and handlers. A key tells an item of a list from its siblings, wherever it moves.
 * @typedef {Handlers & {key?: string | number, style?: Record<string, string>, [attribute: string]: unknown}} Props
 */

/** @typedef {{tag: string, props: Props, children: Child[]}} Description */
/** @typedef {Description | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

/**
 * Describes an element. A string among the children is always text, never markup.
 * @param {string} tag
 * @param {string | Props} props a class, or all that the element has
 * @param {...Child} children
 * @returns {Description}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props: typeof props === "string" ? { class: props } : props, children };
}

/** @type {WeakMap<Node, {place: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * Names each child by its place. One that is left out still has a place, so that its siblings keep theirs.
 * @param {Child[]} children
 * @param {string} path
 * @param {Map<string, Description | string>} found
 */
function placesOf(children, path = "", found = new Map()) {
  children.forEach((child, i) => {
    if (Array.isArray(child)) {
      placesOf(child, `${path}${i}.`, found);
    } else if (child && typeof child === "object") {
      const place = `${path}${child.props.key === undefined ? i : `#${child.props.key}`}:${child.tag}`;
      found.set(found.has(place) ? place + i : place, child);
    } else if (child || child === 0) {
      found.set(`${path}${i}`, String(child));
    }
  });
  return found;
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function render(parent, ...children) {
  const wanted = placesOf(children);
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const place = drawn.get(node)?.place;
    if (place !== undefined && wanted.has(place)) kept.set(place, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [place, child] of wanted) {
    const node = kept.get(place) ?? (typeof child === "string" ? new Text() : document.createElement(child.tag));
    update(node, place, child);
    if (node === next) next = node.nextSibling;
    else insert(parent, node, next);
  }
}

/** @type {(node: ChildNode, place: string, child: Description | string) => void} */
function update(node, place, child) {
  if (typeof child === "string") {
    if (node instanceof Text && node.data !== child) retype(node, child);
    drawn.set(node, { place, props: {} });
  } else if (node instanceof HTMLElement) {
    // The children come first, since a select takes no value that it has no option for.
    render(node, ...child.children);
    const before = drawn.get(node)?.props ?? {};
    for (const name of Object.keys({ ...before, ...child.props })) {
      if (before[name] !== child.props[name]) set(node, name, child.props[name]);
    }
    drawn.set(node, { place, props: child.props });
  }
}

/**
 * Replaces only the middle that differs, so that a selection before or after it stays.
 * @type {(node: Text, text: string) => void}
 */
function retype(node, text) {
  const old = node.data;
  const shorter = Math.min(old.length, text.length);
  let head = 0;
  while (head < shorter && old[head] === text[head]) head++;
  let tail = 0;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

/** @type {(parent: Element, node: ChildNode, next: ChildNode | null) => void} */
function insert(parent, node, next) {
  const focused = node.contains(document.activeElement) ? document.activeElement : null;
  parent.insertBefore(node, next);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/** @type {(element: HTMLElement, name: string, value: unknown) => void} */
function set(element, name, value) {
  if (name === "key") return;
  if (name === "style") {
    Object.assign(element.style, value);
  } else if (name.startsWith("on") || name === "value" || name === "checked") {
    // To set a field to the value that it has would move its caret.
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value ?? "");
  } else if (value === undefined || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : String(value));
  }
}

/**
 * The words that a description would show.
 * @param {Child} child
 * @returns {string}
 */
export function textOf(child) {
  if (Array.isArray(child)) return child.map(textOf).join(" ");
  return child && typeof child === "object" ? textOf(child.children) : String(child || "");
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @type {(name: string, content: BlobPart) => void} */
export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(reason: {message: string, hint?: string}) => string} */
export const withHint = ({ message, hint }) => (hint ? `${message}; ${hint}` : message);

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
