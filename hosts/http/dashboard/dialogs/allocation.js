// One allocation: what it is, and how to extend and release it.

import { h } from "/validator/dom.js";
import { act, action, gone, openDialog, openForm } from "../actions.js";
import { NOT_BLANK, field, options, timeInput } from "../fields.js";
import { live, now } from "../live.js";
import { facts, marksOf } from "../parts.js";
import { isMine, mayTouch } from "../state.js";
import { HOUR, OUTCOMES, endOf, outcomeOf, placeOf, span, utilisation, when, workOf } from "../words.js";
import { stopAction } from "./job.js";
import { linesToRun } from "./running.js";

/** @import { Entry } from "/validator/berth.js" */

/**
 * An allocation as it is now, unless it is no longer open.
 * @param {Entry} entry
 */
const current = (entry) => live.lab?.open.find((e) => e.alloc_id === entry.alloc_id);

/**
 * The parts of a group are extended and released together.
 * @param {Entry} e
 */
const wholeOf = (e) => e.group_id ?? e.alloc_id;

/** @param {Entry} e */
const factsOf = (e) =>
  facts([
    ["Who", [e.user || "unknown", e.booked_by && `, booked by ${e.booked_by}`]],
    ["What", [workOf(e), marksOf(e)]],
    ["Why", e.reason],
    ["Where", placeOf(e)],
    ["Since", `${when(e.t)}${e.waited ? `, after a wait of ${span(e.waited)}` : ""}`],
    ["Expected end", !e.released_at && endOf(e)],
    ["Released", e.released_at && `${when(e.released_at)}, after ${span(e.length ?? 0)}`],
    ["Outcome", e.released_at && [outcomeOf(e), e.evidence && `: ${e.evidence}`]],
    ["Utilisation", e.observed_share ? utilisation(e) : undefined],
    ["Run", e.run_id ?? (e.job_id && `Slurm job ${e.job_id}`) ?? (e.pid && `pid ${e.pid}`)],
    ["Id", h("code", {}, e.alloc_id)],
  ]);

/** The status may take this many seconds to show what has just been booked. */
const STATUS_LAG = 10;

/** @param {Entry} entry */
export function showAllocation(entry) {
  let wasOpen = false;
  openDialog(workOf(entry) || entry.alloc_id, () => {
    const open = current(entry);
    wasOpen ||= open !== undefined || now() - entry.t > STATUS_LAG;
    const e = { ...entry, ...open };
    if (e.released_at) return factsOf(e);
    if (wasOpen && !open) return gone();
    const isToBeStarted = !e.job;
    return [
      factsOf(e),
      mayTouch(e) && h("div", "row", stopAction(e.job), changesTo(e)),
      mayTouch(e) && isToBeStarted && [h("h3", {}, "To use it"), linesToRun(e)],
    ];
  });
}

/** @param {{server?: string} & Record<string, unknown>} request */
export const allocate = (request) =>
  act({
    op: "allocate", request, doing: request.server ? `Booking on ${request.server}` : "Booking",
    done: (e) => {
      if (isMine(e)) showAllocation(e.parts?.[0] ?? e);
      return `Booked ${placeOf(e)}${isMine(e) ? "" : ` for ${e.user}`}.`;
    },
  });

/** @param {Entry} e */
export const changesTo = (e) =>
  mayTouch(e) && [action("Extend", workOf(e), () => extend(e)), action("Release", workOf(e), () => release(e))];

/** @param {Entry} e */
function extend(e) {
  const suggested = Math.max(now(), e.expected_end ?? 0) + 4 * HOUR;
  const fields = () => {
    const open = current(e);
    return open && [
      h("p", "soft", `Its expected end is ${endOf(open)}. Others plan by it, and nothing is stopped when it comes.`),
      field("New expected end", timeInput("until", suggested, { required: true })),
    ];
  };
  openForm(`Extend ${workOf(e)}`, "Extend", fields, (form) => act({
    op: "extend", doing: "Extending",
    request: { alloc: wholeOf(e), until: new Date(form("until")).toISOString(), force: !isMine(e) },
    done: (link) => `${workOf(e)} is now expected to end at ${when(link.expected_end ?? 0)}.`,
  }));
}

/**
 * Work that may still run is released only once the server has refused that, and the user insists.
 * @param {Entry} e
 */
function release(e) {
  const leak = live.lab?.leaks.find((one) => one.alloc_id === e.alloc_id);
  if (leak) return releaseLeak(leak);
  const isAnothers = Boolean(e.user) && !isMine(e);
  let mayRun = false;
  const why = () => (isAnothers ? `Why you release what ${e.user} holds` : mayRun ? "Why" : "Note, if any");
  const fields = () => current(e) && [
    h("p", "soft", `This does not stop ${workOf(e)}. Release it only once the work is over.`),
    field("The work has", h("select", { name: "outcome" }, options({ ...OUTCOMES, ENDED: "ended, somehow" }))),
    field(why(), h("input", { name: "reason", ...((isAnothers || mayRun) && NOT_BLANK) })),
    mayRun && h("label", "check", h("input", { type: "checkbox", name: "force", required: true }),
      "Release it anyway. Others may then be given GPUs that it still uses."),
  ];
  const title = e.group_id ? `Release ${workOf(e)} on all its servers` : `Release ${placeOf(e)}`;
  openForm(title, "Release", fields, (form) => act({
    op: "release", doing: "Releasing",
    request: {
      alloc: wholeOf(e), outcome: form("outcome"), reason: form("reason"),
      force: isAnothers || mayRun, unless_running: !form("force"),
    },
    done: (released) => `Released ${workOf(e)} as ${outcomeOf(released)}.`,
    refused: (codes) => (mayRun ||= codes.includes("still_running")),
  }));
}

/**
 * The server weighs the evidence again, and takes the outcome and the times from that.
 * @param {Entry} leak
 */
function releaseLeak(leak) {
  const fields = () => current(leak) && facts([["Evidence", leak.evidence], ["Outcome", outcomeOf(leak)]]);
  openForm(`Release ${workOf(leak)}, which is over`, "Release", fields, () => act({
    op: "reconcile", doing: "Releasing", request: { allocs: [leak.alloc_id], apply: true },
    done: ({ releases: [released] }) =>
      released ? `Released ${workOf(leak)} as ${outcomeOf(released)}.` : `${workOf(leak)} is no longer a leak.`,
  }));
}
