// Inputs. Those that filter a view keep their values in its address.

import { h } from "/validator/dom.js";
import { amend, choice, go, param } from "./route.js";

/** @import { Child, Props } from "/validator/dom.js" */

/** Whatever was paged starts from its first page again when a filter changes. */
const FIRST_PAGES = { page: "", rows: "", issues: "", waiters: "", before: "" };

/** @type {(label: string, input: Child) => Child} */
export const field = (label, input) => h("label", "field", h("span", {}, label), input);

/** @param {Record<string, string>} labels by value */
export const options = (labels) =>
  Object.entries(labels).map(([value, label]) => h("option", { key: value, value }, label));

/** @type {(label: string, name: string, props?: Props) => Child} */
export function textParam(label, name, props) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => amend({ ...FIRST_PAGES, [name]: target.value });
  return field(label, h("input", { name, value: param(name), oninput, autocomplete: "off", ...props }));
}

/** @type {(label: string, name: string, labels: Record<string, string>, value?: string) => Child} */
export function selectParam(label, name, labels, value = choice(name, Object.keys(labels))) {
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => go({ ...FIRST_PAGES, [name]: target.value });
  return field(label, h("select", { name, value, onchange }, options(labels)));
}

/** @type {(label: string, name: string) => Child} */
export function checkParam(label, name) {
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => go({ ...FIRST_PAGES, [name]: target.checked ? "yes" : "" });
  return h("label", "check", h("input", { type: "checkbox", name, checked: param(name) !== "", onchange }), label);
}

/** Tells whether a text has every word of the view's filter. */
export function filter() {
  const words = param("q").toLowerCase().split(/\s+/).filter(Boolean);
  /** @param {() => string} text */
  const matches = (text) => {
    const lower = words.length > 0 ? text().toLowerCase() : "";
    return words.every((word) => lower.includes(word));
  };
  return { isOn: words.length > 0, matches };
}

/**
 * The value of a datetime-local input.
 * @param {number} t
 */
function localTime(t) {
  const offset = new Date(t * 1000).getTimezoneOffset() * 60;
  return new Date((t - offset) * 1000).toISOString().slice(0, 16);
}

/**
 * An input for a moment in the browser's zone. Without a bound, a browser lets its year have six digits.
 * @type {(name: string, t: number | undefined, props?: Props) => Child}
 */
export const timeInput = (name, t, props) =>
  h("input", { name, type: "datetime-local", max: "9999-12-31T23:59", value: t ? localTime(t) : "", ...props });

/** @param {string} text */
export const listIn = (text) => text.split(",").map((one) => one.trim()).filter(Boolean);

/** A required text, for which spaces are not enough. */
export const NOT_BLANK = { required: true, pattern: ".*\\S.*", title: "Spaces alone are not enough" };
