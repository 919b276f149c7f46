// Changes to the store, the dialogs that ask for them, and the notice of how they went.

import { download, h } from "/validator/dom.js";
import { asProblem, ask } from "./api.js";
import { reloadAll } from "./queries.js";
import { redraw, state } from "./state.js";
import { plainly, sentencesOf } from "./words.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Results } from "/validator/berth.js" */

/** @typedef {(name: string) => string} Form Gives a field's value, without spaces around it. */

const newKey = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** The server knows a key for a day. */
const KEY_LASTS_MS = 24 * 3600 * 1000;

/**
 * The key of a change whose fate is not known. The browser keeps it, so that it outlasts a reload.
 * @param {string} slot
 */
function unsettledKey(slot) {
  const [key, since] = localStorage.getItem(slot)?.split(" ") ?? [];
  return Date.now() - Number(since) < KEY_LASTS_MS ? key : undefined;
}

/**
 * Makes a change. Until the server has said how it went, every try has the same key, and so cannot book twice.
 * @template {keyof Results} Op
 * @param {object} change
 * @param {Op} change.op
 * @param {object} change.request
 * @param {string} change.doing
 * @param {(result: Results[Op]) => string} change.done
 * @param {(codes: string[]) => void} [change.refused]
 */
export async function act(change) {
  const own = state; // by the time of the answer, the page may be another user's
  if (own.isBusy) return;
  const slot = JSON.stringify([own.grant?.user, change.op, Reflect.get(change.request, "alloc")]);
  const earlierKey = unsettledKey(slot);
  const key = earlierKey ?? newKey();
  localStorage.setItem(slot, `${key} ${Date.now()}`);
  Object.assign(own, { isBusy: true, notice: { tone: "note", lines: [`${change.doing}…`] } });
  redraw();
  try {
    const options = { headers: { "Idempotency-Key": key, "Berth-Timeout": "25" }, seconds: 30 };
    const { result, warnings = [] } = await ask(change.op, change.request, options);
    localStorage.removeItem(slot);
    if (own !== state) return;
    own.dialog = undefined;
    own.notice = { tone: warnings.length > 0 ? "warning" : "good", lines: [change.done(result)], warnings };
  } catch (error) {
    const problem = asProblem(error);
    const isRefused = problem.reasons.length > 0 && problem.status !== 429;
    own.notice = { tone: "error", lines: sentencesOf(problem), retry: isRefused ? undefined : () => act(change) };
    const isStillUnsettled = earlierKey !== undefined && !isRefused;
    if (problem.isUnsure || isStillUnsettled) {
      own.notice.lines = [`${problem.message}, so this may or may not have been done. It is safe to try again.`];
    } else {
      localStorage.removeItem(slot);
      change.refused?.(problem.reasons.map((reason) => reason.code));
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

/**
 * A form's fields are drawn anew with the page. There are none once what it is about has gone.
 * @type {(title: string, verb: string, fields: () => Child, submit: (form: Form) => void) => void}
 */
export function openForm(title, verb, fields, submit) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const data = new FormData(event.target);
    submit((name) => String(data.get(name) ?? "").trim());
  };
  openDialog(title, () => {
    const drawn = fields();
    if (!drawn) return !state.isBusy && gone();
    return h("form", { class: "stack", onsubmit },
      drawn,
      h("div", "row",
        h("button", { type: "button", class: "push", onclick: closeDialog }, "Cancel"),
        h("button", { class: "primary", "aria-disabled": state.isBusy }, verb)));
  });
}

export const gone = () => h("p", {}, "It has just ended, or someone else has seen to it.");

/**
 * Downloads the file that an operation makes.
 * @template {keyof Results} Op
 * @param {{op: Op, request: object, name: string}} file
 * @param {(result: Results[Op]) => string | undefined} contentOf
 * @param {(result: Results[Op]) => string} [remarkOn]
 */
export const fetchFile = ({ op, request, name }, contentOf, remarkOn) =>
  act({
    op, request, doing: "Making the file",
    done: (result) => {
      download(name, contentOf(result) ?? "");
      return `Downloaded ${name}.${remarkOn?.(result) ?? ""}`;
    },
  });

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
