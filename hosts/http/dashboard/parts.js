// What the views are made of.

import { count, h } from "/validator/dom.js";
import { linkTo, linkWith, route, wholeParam } from "./route.js";
import { redraw, state } from "./state.js";
import { sentencesOf } from "./words.js";

/** @import { Child } from "/validator/dom.js" */

/** @typedef {{key: string, cells: Child[]}} TableRow */

/** @type {(tone: string, text: string) => Child} */
export const tag = (tone, text) => h("span", `tag ${tone}`, text);

/**
 * The marks of work that is one of a group, or gives way.
 * @param {{nodes?: number, node_rank?: number, preemptible?: boolean}} work
 */
export const marksOf = ({ nodes = 0, node_rank: rank, preemptible }) => [
  nodes > 1 && [" ", tag("", rank === undefined ? `${nodes} servers` : `part ${rank + 1} of ${nodes}`)],
  preemptible && [" ", tag("", "preemptible")],
];

/** @param {...Child} text */
export const empty = (...text) => h("p", "card empty", text);

export const loading = () => h("p", { class: "card empty loading", "aria-busy": true }, "Loading…");

/** @type {(href: string, ...text: Child[]) => Child} */
export const link = (href, ...text) => h("a", { class: "link", href }, text);

/** @type {(title: string, ...content: Child[]) => Child} */
export const section = (title, ...content) => h("section", "stack", h("h2", {}, title), content);

/** @type {(title: string, ...content: Child[]) => Child} */
export const panel = (title, ...content) => h("section", "card stack", h("h2", {}, title), content);

/** @type {(title: Child, ...controls: Child[]) => Child} */
export const heading = (title, ...controls) =>
  h("div", "heading", h("h1", { tabindex: -1 }, title), h("div", "controls", controls));

/** @param {[value: string | number, name: string][]} pairs */
export const figures = (pairs) =>
  h("div", "figures", pairs.map(([value, name]) => h("p", "card", h("strong", {}, value), h("span", "soft", name))));

/**
 * Names and values. One with no value is left out.
 * @param {[name: string, value: Child][]} pairs
 */
export const facts = (pairs) =>
  h("dl", "facts", pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));

/** @param {Child[]} items */
export const commas = (items) => items.length > 0 && items.map((item, i) => [i > 0 && ", ", item]);

/**
 * An answer, or else why it is not there yet.
 * @template Result
 * @param {import("./queries.js").Query<Result>} query
 * @param {(result: Result) => Child} draw
 * @returns {Child}
 */
export function loaded({ answer, problem, reload }, draw) {
  if (answer) return [draw(answer.result)];
  if (!problem) return loading();
  if (problem.reasons[0]?.code === "no_inventory") {
    return empty("There is no inventory yet. Start one with ", h("code", {}, "berth inventory new"), ".");
  }
  return h("div", { class: "card stack error", role: "alert" },
    h("strong", {}, "This could not be loaded."),
    sentencesOf(problem).map((sentence) => h("p", {}, sentence)),
    h("div", {}, h("button", { onclick: reload }, "Try again")));
}

/**
 * A title that starts with # is of a column of figures. On a phone, a table of many columns becomes a list of cards.
 * @type {(titles: string[], rows: TableRow[]) => Child}
 */
export function table(titles, rows) {
  const columns = titles.map((title) => ({ name: title.replace(/^#/, ""), isFigure: title.startsWith("#") }));
  /** @param {number} i */
  const classOf = (i) => (columns[i].isFigure ? "figure" : columns[i].name ? undefined : "actions");
  return h("div", "card", h("table", { class: titles.length > 3 && "many" },
    h("thead", {}, h("tr", {}, columns.map(({ name }, i) =>
      h("th", { scope: "col", class: classOf(i) }, name || h("span", "unseen", "Actions"))))),
    h("tbody", {}, rows.map(({ key, cells }) => h("tr", { key }, cells.map((cell, i) =>
      h("td", { class: classOf(i), "data-label": columns[i].name || undefined }, cell)))))));
}

/**
 * One page of some items, and the links to the others. The page's number is a parameter of the address.
 * @template Item
 * @param {Item[]} items
 * @param {{name: string, size: number, noun: string}} paging
 */
export function paged(items, { name, size, noun }) {
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = Math.min(wholeParam(name), last);
  const shown = items.slice(page * size, (page + 1) * size);
  const pager = last > 0 && steps(`Pages of ${noun}s`,
    `${page * size + 1} to ${page * size + shown.length} of ${count(items.length, noun)}`,
    ["Previous", page > 0 && linkWith({ [name]: page - 1 })],
    ["Next", page < last && linkWith({ [name]: page + 1 })]);
  return { shown, pager };
}

/**
 * A step that leads nowhere stays in its place, so that it keeps the focus.
 * @type {(label: string, text: string, ...links: [text: string, href: string | false][]) => Child}
 */
export const steps = (label, text, ...links) =>
  h("nav", { class: "row steps", "aria-label": label }, h("span", "soft", text), links.map(([name, href]) =>
    h("a", { class: "button", href: href || linkWith({}), "aria-disabled": !href, onclick: href ? showTop : undefined },
      name)));

/**
 * Brings the start of what is paged into view.
 * @param {MouseEvent} event
 */
function showTop({ currentTarget }) {
  const list = /** @type {Element} */ (currentTarget).closest("section, .page");
  if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
}

/** @type {(label: string, titles: Record<string, string>, params?: import("./route.js").Changes) => Child} */
export const tabs = (label, titles, params) =>
  h("nav", { class: "tabs", "aria-label": label }, Object.entries(titles).map(([page, title]) =>
    h("a", { href: linkTo(page, "", params), "aria-current": route().page === page && "page" }, title)));

/** @type {(share: number, tone?: string) => Child} */
export const meter = (share, tone = "") =>
  h("div", "meter", h("div", { class: tone, style: { width: `${Math.max(0, Math.min(1, share || 0)) * 100}%` } }));

/**
 * Columns over time. Where a share is null, nothing is known. That, and a guess, is hatched.
 * @type {(summary: string, points: {name: string, share: number | null, text: string, isGuess?: boolean}[]) => Child}
 */
export const columns = (summary, points) => [
  h("p", "soft", summary),
  h("div", { class: "columns", role: "img", "aria-label": points.map((p) => `${p.name}: ${p.text}`).join("; ") },
    points.map(({ name, share, text, isGuess }) => h("div", {
      class: (share === null || isGuess) && "unknown", title: `${name}: ${text}`,
      style: { height: `${(share ?? 1) * 100}%` },
    }))),
  h("div", "axis", h("span", {}, points[0]?.name), h("span", {}, points.at(-1)?.name)),
];

/** @type {(text: string, button: Element) => Promise<void>} */
async function copy(text, button) {
  const lines = button.parentElement?.querySelector("pre");
  // Over plain HTTP a page has no clipboard, but may still copy a selection.
  const copySelection = () => {
    if (lines) getSelection()?.selectAllChildren(lines);
    return document.execCommand("copy");
  };
  const isCopied = await (navigator.clipboard?.writeText(text).then(() => true, copySelection) ?? copySelection());
  state.copied = isCopied ? text : undefined;
  redraw();
}

/** @type {(what: string, text: string) => Child} */
export const copyable = (what, text) =>
  h("div", "copyable",
    h("pre", {}, text),
    h("button", { type: "button", onclick: (event) => copy(text, /** @type {Element} */ (event.currentTarget)) },
      state.copied === text ? "Copied" : "Copy", h("span", "unseen", ` ${what}`)));

/** @param {...string} words */
export const shellLine = (...words) =>
  words.map((word) => (/^[\w=:,.+/@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
