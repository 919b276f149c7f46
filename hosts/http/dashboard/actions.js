// Changes to the store, the dialogs that ask for them, and the notice of how they went.

import { h } from "/validator/dom.js";
import { asProblem, ask } from "./api.js";
import { reloadAll } from "./queries.js";
import { redraw, state } from "./state.js";
import { plainly, sentencesOf } from "./words.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Results } from "/validator/berth.js" */

/** @typedef {(name: string) => string} Form Gives a field's value, without spaces around it. */

const newKey = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/**
 * Makes a change. Until the server has said how it went, every try has the same key, and so cannot book twice.
 * @template {keyof Results} Op
 * @param {object} change
 * @param {Op} change.op
 * @param {object} change.request
 * @param {string} change.doing
 * @param {(result: Results[Op]) => string} change.done
 */
export async function act(change) {
  const own = state; // by the time of the answer, the page may be another user's
  if (own.isBusy) return;
  const unsettled = (own.unsettled ??= new Map());
  const slot = change.op + (Reflect.get(change.request, "alloc") ?? "");
  const key = unsettled.get(slot) ?? newKey();
  const wasUnsettled = unsettled.delete(slot);
  Object.assign(own, { isBusy: true, notice: { tone: "note", lines: [`${change.doing}…`] } });
  redraw();
  try {
    const options = { headers: { "Idempotency-Key": key, "Berth-Timeout": "25" }, seconds: 30 };
    const { result, warnings = [] } = await ask(change.op, change.request, options);
    if (own !== state) return;
    own.dialog = undefined;
    own.notice = { tone: warnings.length > 0 ? "warning" : "good", lines: [change.done(result)], warnings };
  } catch (error) {
    const problem = asProblem(error);
    const isRefused = problem.reasons.length > 0 && problem.status !== 429;
    own.notice = { tone: "error", lines: sentencesOf(problem), retry: isRefused ? undefined : () => act(change) };
    if (problem.isUnsure || (wasUnsettled && !isRefused)) {
      unsettled.set(slot, key);
      own.notice.lines = [`${problem.message}, so this may or may not have been done. It is safe to try again.`];
    }
  }
  own.isBusy = false;
  reloadAll();
  redraw();
}

/**
 * Opens a dialog, which is drawn anew with the page.
 * @type {(title: string, draw: () => Child) => void}
 */
export function openDialog(title, draw) {
  state.dialog = { title, draw };
  if (!state.isBusy && !state.notice?.retry) state.notice = undefined;
  redraw();
}

export function closeDialog() {
  state.dialog = undefined;
  if (state.notice?.tone === "error" && !state.notice.retry) state.notice = undefined;
  redraw();
}

/** @type {(title: string, verb: string, fields: Child[], submit: (form: Form) => void) => void} */
export function openForm(title, verb, fields, submit) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const data = new FormData(event.target);
    submit((name) => String(data.get(name) ?? "").trim());
  };
  openDialog(title, () => h("form", { class: "stack", onsubmit },
    fields,
    h("div", "row",
      h("button", { type: "button", class: "push", onclick: closeDialog }, "Cancel"),
      h("button", { class: "primary", "aria-disabled": state.isBusy }, verb))));
}

/**
 * A button. What it is of is told to those who cannot see its row.
 * @type {(verb: string, of: string, onclick: () => void, tone?: string) => Child}
 */
export const action = (verb, of, onclick, tone) =>
  h("button", {
    key: verb, type: "button", class: tone, onclick, "aria-label": `${verb} ${of}`, "aria-disabled": state.isBusy,
  }, verb);

/** @param {boolean} isDismissible */
export function noticeCard(isDismissible) {
  if (!state.notice) return undefined;
  const { tone, lines, warnings = [], retry } = state.notice;
  const dismiss = () => {
    state.notice = undefined;
    redraw();
  };
  return h("div", { class: `card notice ${tone}`, "aria-busy": state.isBusy },
    h("div", {}, [...lines, ...warnings.map((w) => plainly(w.message, w.args))].map((line) => h("p", {}, line))),
    retry && h("button", { onclick: retry }, "Try again"),
    isDismissible && !state.isBusy && h("button", { onclick: dismiss }, "Dismiss"));
}
