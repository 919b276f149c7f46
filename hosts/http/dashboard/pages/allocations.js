// The tables of open allocations, of waiters and of reservations.

import { h, textOf } from "/validator/dom.js";
import { action } from "../actions.js";
import { changesTo, showAllocation } from "../dialogs/allocation.js";
import { changesToReservation, claimableUntil, obstaclesOf } from "../dialogs/reservation.js";
import { now } from "../live.js";
import { link, marksOf, paged, section, table, tag } from "../parts.js";
import { linkTo } from "../route.js";
import { isMine } from "../state.js";
import { endOf, gpusOf, placeOf, span, when, workOf } from "../words.js";

/** @import { Entry, Event, Waiter } from "/validator/berth.js" */

/** @param {Entry} e */
const cellsOf = (e) => [
  h("div", {}, h("strong", {}, workOf(e)), marksOf(e), e.reason && h("p", "soft", e.reason)),
  e.user,
  link(linkTo("servers", e.server), e.server),
  gpusOf(e),
  span(now() - e.t),
  endOf(e),
];

/** @param {Entry} e */
export const allocationText = (e) => `${textOf(cellsOf(e))} ${e.alloc_id}`;

/**
 * @param {Entry[]} open
 * @param {string} title
 * @param {string} pageName the parameter that has its page's number
 */
export function allocations(open, title = "Open allocations", pageName = "rows") {
  const mineFirst = [...open.filter(isMine), ...open.filter((e) => !isMine(e))];
  const { shown, pager } = paged(mineFirst, { name: pageName, size: 25, noun: "allocation" });
  /** @param {Entry} e */
  const buttons = (e) =>
    h("div", "row",
      action(isMine(e) && !e.job ? "How to run" : "Details", workOf(e), () => showAllocation(e)), changesTo(e));
  return open.length > 0 && section(title,
    table(["Work", "User", "Server", "GPUs", "Held for", "Expected end", ""],
      shown.map((e) => ({ key: e.alloc_id, cells: [...cellsOf(e), buttons(e)] }))),
    pager);
}

/** @param {Waiter} w */
const waiterCells = (w) => [
  h("div", {}, h("strong", {}, workOf({ pkg: w.pkg, exp_id: w.exp })), marksOf(w)),
  w.user,
  `${gpusOf({ gpu_count: 1, ...w })} on ${w.servers?.join(", ") ?? "any server"}`,
  span(now() - w.since),
  h("div", {},
    w.expected_start ? when(w.expected_start) : "unknown", h("p", "soft", w.expected_start_basis ?? "")),
];

/** @param {Waiter} w */
export const waiterText = (w) => `waiting ${textOf(waiterCells(w))}`;

/** @type {(w: Waiter, server: string) => boolean} */
export const wouldGoTo = (w, server) => w.servers?.includes(server) ?? true;

/** @param {Waiter[]} waiters */
export function queue(waiters, title = "Waiting, in order", pageName = "waiters") {
  const { shown, pager } = paged(waiters, { name: pageName, size: 10, noun: "waiter" });
  return waiters.length > 0 && section(title,
    table(["Work", "User", "Wants", "Has waited", "Expected start"],
      shown.map((w) => ({ key: w.ticket, cells: waiterCells(w) }))),
    pager);
}

/** @type {(all: Event[], title: string) => import("/validator/dom.js").Child} */
export function reservations(all, title) {
  const { shown, pager } = paged(all, { name: "reserved", size: 25, noun: "reservation" });
  const rows = shown.map((r) => ({
    key: r.reservation_id ?? "",
    cells: [
      h("div", {}, h("strong", {}, workOf(r)), r.group_id && [" ", tag("", "one part of several")],
        obstaclesOf(r) && h("p", {}, tag("warning", "at risk"), " ", obstaclesOf(r))),
      [r.user, ...(r.with ?? [])].join(", "), placeOf(r),
      when(r.starts_at), when(r.expected_end ?? 0), claimableUntil(r), h("div", "row", changesToReservation(r)),
    ],
  }));
  return all.length > 0 && section(title, table(["Work", "For", "GPUs", "From", "To", "Claim by", ""], rows), pager);
}
