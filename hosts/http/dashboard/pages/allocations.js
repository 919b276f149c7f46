// The tables of open allocations and of waiters.

import { h, textOf } from "/validator/dom.js";
import { action } from "../actions.js";
import { changesTo, showAllocation } from "../dialogs/allocation.js";
import { now } from "../live.js";
import { link, paged, section, table } from "../parts.js";
import { linkTo } from "../route.js";
import { isMine } from "../state.js";
import { endOf, gpusOf, span, when, workOf } from "../words.js";

/** @import { Entry, Waiter } from "/validator/berth.js" */

/** @param {Entry} e */
const cellsOf = (e) => [
  h("div", {}, h("strong", {}, workOf(e)), e.reason && h("p", "soft", e.reason)),
  e.user,
  link(linkTo("servers", e.server), e.server),
  gpusOf(e),
  span(now() - e.t),
  endOf(e),
];

/** @param {Entry} e */
export const allocationText = (e) => `${textOf(cellsOf(e))} ${e.alloc_id}`;

/** @param {Entry[]} open */
export function allocations(open) {
  const mineFirst = [...open.filter(isMine), ...open.filter((e) => !isMine(e))];
  const { shown, pager } = paged(mineFirst, { name: "rows", size: 25, noun: "allocation" });
  /** @param {Entry} e */
  const buttons = (e) =>
    h("div", "row", action(isMine(e) ? "How to run" : "Details", workOf(e), () => showAllocation(e)), changesTo(e));
  return open.length > 0 && section("Open allocations",
    table(["Work", "User", "Server", "GPUs", "Held for", "Expected end", ""],
      shown.map((e) => ({ key: e.alloc_id, cells: [...cellsOf(e), buttons(e)] }))),
    pager);
}

/** @param {Waiter} w */
const waiterCells = (w) => [
  h("strong", {}, workOf({ pkg: w.pkg, exp_id: w.exp })),
  w.user,
  `${gpusOf({ gpu_count: 1, ...w })} on ${w.servers?.join(", ") ?? "any server"}`,
  span(now() - w.since),
  h("div", {},
    w.expected_start ? when(w.expected_start) : "unknown", h("p", "soft", w.expected_start_basis ?? "")),
];

/** @param {Waiter} w */
export const waiterText = (w) => `waiting ${textOf(waiterCells(w))}`;

/** @param {Waiter[]} waiters */
export function queue(waiters) {
  const { shown, pager } = paged(waiters, { name: "waiters", size: 10, noun: "waiter" });
  return waiters.length > 0 && section("Waiting, in order",
    table(["Work", "User", "Wants", "Has waited", "Expected start"],
      shown.map((w) => ({ key: w.ticket, cells: waiterCells(w) }))),
    pager);
}
