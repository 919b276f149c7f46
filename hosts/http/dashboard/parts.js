// What the dashboard's pages are made of.

import { byId, fill, h, messageOf, withHint } from "/validator/dom.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Entry, Reason } from "/validator/berth.js" */
/** @import { Grant } from "./api.js" */

/**
 * @typedef {object} Page
 * @property {number} every Seconds between updates.
 * @property {HTMLElement} [controls] Inputs, which an update leaves alone.
 * @property {(grant: Grant) => Promise<(Child | Child[])[]>} draw
 */

export const refresh = () => window.dispatchEvent(new Event("refresh"));

/** @param {number} seconds */
export function span(seconds) {
  const s = Math.abs(seconds);
  if (s < 60) return "under a minute";
  return s < 7200 ? `${Math.round(s / 60)} min` : s < 172800 ? `${Math.round(s / 3600)} h` : `${Math.round(s / 86400)} days`;
}

/** @param {Entry} e */
export const gpusOf = (e) => (e.gpu_ids?.length ? `${e.gpu_type ?? ""} ${e.gpu_ids.join(", ")}` : `${e.gpu_count} × ${e.gpu_type ?? "any"}`);

/** @type {(tone: string, text: string) => HTMLElement} */
export const tag = (tone, text) => h("span", `tag ${tone}`, text);

/** @param {...Child} text */
export const empty = (...text) => h("div", "card empty", text);

/** @param {[string | number, string][]} pairs */
export const figures = (pairs) => h("div", "figures", pairs.map(([value, name]) => h("div", "card", h("strong", {}, value), h("span", "soft", name))));

/** @type {(titles: string[], rows: Child[][]) => HTMLElement} */
export const table = (titles, rows) =>
  h("div", "card scroll", h("table", {}, h("tr", {}, titles.map((title) => h("th", {}, title))), rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell))))));

/** @type {(from: number, to: number, tone?: string) => HTMLElement} Its ends are shares of its track. */
export function bar(from, to, tone = "") {
  const element = h("div", `bar ${tone}`);
  Object.assign(element.style, { left: `${from * 100}%`, width: `${(Math.min(1, to) - from) * 100}%` });
  return element;
}

/** @type {(rows: {name: string, share: number, text: string, tone?: string}[]) => HTMLElement} */
export const bars = (rows) =>
  h("div", "bars", rows.flatMap(({ name, share, text, tone }) => [h("span", {}, name), h("div", "track", share > 0 && bar(0, share, tone)), h("span", {}, text)]));

/** @type {(name: string, input: HTMLElement) => HTMLElement} */
export const field = (name, input) => h("label", {}, name, input);

/**
 * Reports how a change went, and updates the page.
 * @template Result
 * @param {Promise<{result: Result, warnings?: Reason[]}>} change
 * @param {(result: Result) => string} done
 */
export async function act(change, done) {
  const notice = byId("notice", HTMLElement);
  try {
    const { result, warnings = [] } = await change;
    notice.className = `card ${warnings.length > 0 ? "warning" : "good"}`;
    fill(notice, done(result), warnings.map((warning) => h("p", {}, withHint(warning))));
  } catch (error) {
    notice.className = "card error";
    fill(notice, messageOf(error));
  }
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
  refresh();
}
