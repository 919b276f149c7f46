// The address after the #, which names the view and all its filters: #cost?month=2026-09, or #servers/atlas.

import { redraw } from "./state.js";

/** @typedef {Record<string, string | number | undefined>} Changes An empty value takes a parameter away. */

export function route() {
  const [path, query] = location.hash.slice(1).split("?", 2);
  const [page, id = ""] = path.split("/", 2);
  // Unlike decodeURIComponent, this does not throw on a stray percent sign.
  return { page, id: new URLSearchParams(`id=${id}`).get("id") ?? "", params: new URLSearchParams(query) };
}

/** @param {string} name */
export const param = (name) => route().params.get(name) ?? "";

/**
 * A parameter that must be one of some values, of which the first is the default.
 * @type {(name: string, values: string[]) => string}
 */
export const choice = (name, values) => (values.includes(param(name)) ? param(name) : values[0]);

/** @param {string} name */
export const wholeParam = (name) => Math.max(0, Number.parseInt(param(name)) || 0);

/** @type {(page: string, id?: string, params?: Changes) => string} */
export function linkTo(page, id = "", params = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value) query.set(name, String(value));
  }
  return `#${page}${id && `/${encodeURIComponent(id)}`}${query.size > 0 ? `?${query}` : ""}`;
}

/**
 * This view, with some parameters changed.
 * @param {Changes} changes
 */
export function linkWith(changes) {
  const { page, id, params } = route();
  return linkTo(page, id, { ...Object.fromEntries(params), ...changes });
}

/** @param {Changes} changes */
export function go(changes) {
  location.hash = linkWith(changes);
}

/**
 * This is for typing, where each letter should not be a step of the history.
 * @param {Changes} changes
 */
export function amend(changes) {
  history.replaceState(null, "", linkWith(changes));
  redraw();
}
