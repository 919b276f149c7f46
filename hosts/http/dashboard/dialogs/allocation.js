// One allocation: what it is, how to run on it, and how to extend and release it.

import { h } from "/validator/dom.js";
import { act, action, openDialog, openForm } from "../actions.js";
import { NOT_BLANK, field, localTime, options } from "../fields.js";
import { live, now } from "../live.js";
import { copyable, facts, loaded, shellLine } from "../parts.js";
import { query } from "../queries.js";
import { isMine, mayTouch } from "../state.js";
import { HOUR, OUTCOMES, endOf, gpusOf, outcomeOf, span, utilisation, when, workOf } from "../words.js";

/** @import { Entry } from "/validator/berth.js" */

/** @param {Entry} e */
function linesToRun(e) {
  if (e.sbatch) {
    const submit = `job=$(${shellLine("sbatch", "--parsable", ...e.sbatch, "job.sh")})`;
    const link = `${shellLine("berth", "link", "--alloc", e.alloc_id)} --job-id "$job"`;
    return [h("p", {}, "Submit your script, and tell berth its job:"), copyable("the lines", `${submit}\n${link}`)];
  }
  const host = query("list").answer?.result.find((server) => server.name === e.server)?.control?.host;
  const run = `${shellLine("berth-run", "--alloc", e.alloc_id)} -- python train.py`;
  return [
    host && [h("p", {}, "Log in:"), copyable("the line to log in", shellLine("ssh", host))],
    h("p", {}, `On ${e.server}, run your command like this, and the GPUs are released when it ends:`),
    copyable("the line to run", run),
    h("p", {}, "Or select them in your shell, and release them yourself:"),
    loaded(query("environment", { entry: e }), ({ script }) => copyable("the lines for a shell", script.trim())),
  ];
}

/** @param {Entry} e */
const factsOf = (e) =>
  facts([
    ["Who", [e.user || "unknown", e.booked_by && `, booked by ${e.booked_by}`]],
    ["What", workOf(e)],
    ["Why", e.reason],
    ["Where", `${gpusOf(e)} on ${e.server}`],
    ["Since", `${when(e.t)}${e.waited ? `, after a wait of ${span(e.waited)}` : ""}`],
    ["Expected end", !e.released_at && endOf(e)],
    ["Released", e.released_at && `${when(e.released_at)}, after ${span(e.length ?? 0)}`],
    ["Outcome", e.released_at && [outcomeOf(e), e.evidence && `: ${e.evidence}`]],
    ["Utilisation", e.observed_share ? utilisation(e) : undefined],
    ["Run", e.run_id ?? (e.job_id && `Slurm job ${e.job_id}`) ?? (e.pid && `pid ${e.pid}`)],
    ["Id", h("code", {}, e.alloc_id)],
  ]);

/** @param {Entry} entry */
export function showAllocation(entry) {
  let wasOpen = false;
  openDialog(workOf(entry) || entry.alloc_id, () => {
    const open = live.lab?.open.find((e) => e.alloc_id === entry.alloc_id);
    wasOpen ||= open !== undefined;
    const e = { ...entry, ...open };
    if (e.released_at) return factsOf(e);
    if (wasOpen && !open) return h("p", {}, "It has just been released.");
    return [factsOf(e), mayTouch(e) && [h("div", "row", changesTo(e)), h("h3", {}, "To use it"), linesToRun(e)]];
  });
}

/**
 * @param {object} request
 * @param {string} server
 */
export const allocate = (request, server) =>
  act({
    op: "allocate", request, doing: `Booking on ${server}`,
    done: (e) => {
      if (isMine(e)) showAllocation(e);
      return `Booked ${gpusOf(e)} on ${e.server}${isMine(e) ? "" : ` for ${e.user}`}.`;
    },
  });

/** @param {Entry} e */
export const changesTo = (e) =>
  mayTouch(e) && [action("Extend", workOf(e), () => extend(e)), action("Release", workOf(e), () => release(e))];

/** @param {Entry} e */
function extend(e) {
  const suggested = localTime(Math.max(now(), e.expected_end ?? 0) + 4 * HOUR);
  const fields = [
    h("p", "soft", `Its expected end is ${endOf(e)}. Others plan by it, and nothing is stopped when it comes.`),
    field("New expected end", h("input", { name: "until", type: "datetime-local", value: suggested, required: true })),
  ];
  openForm(`Extend ${workOf(e)}`, "Extend", fields, (form) => act({
    op: "extend", doing: "Extending",
    request: { alloc: e.alloc_id, until: new Date(form("until")).toISOString(), force: !isMine(e) },
    done: (link) => `${workOf(e)} is now expected to end at ${when(link.expected_end ?? 0)}.`,
  }));
}

/** @param {Entry} e */
function release(e) {
  const leak = live.lab?.leaks.find((one) => one.alloc_id === e.alloc_id);
  if (leak) return releaseLeak(leak);
  const isAnothers = Boolean(e.user) && !isMine(e);
  const fields = [
    h("p", "soft", `This does not stop ${workOf(e)}. Release it only once the work is over.`),
    field("The work has", h("select", { name: "outcome" }, options({ ...OUTCOMES, ENDED: "ended, somehow" }))),
    field(isAnothers ? `Why you release what ${e.user} holds` : "Note, if any",
      h("input", { name: "reason", ...(isAnothers && NOT_BLANK) })),
    Boolean(e.pid) && !isAnothers && field("Its process cannot be seen from here", h("select", { name: "force" },
      options({ "": "keep the GPUs unless it is proved over", yes: "release anyway, for the reason in the note" }))),
  ];
  openForm(`Release ${gpusOf(e)} on ${e.server}`, "Release", fields, (form) => act({
    op: "release", doing: "Releasing",
    request: {
      alloc: e.alloc_id, outcome: form("outcome"), reason: form("reason"), force: isAnothers || Boolean(form("force")),
    },
    done: (released) => `Released ${workOf(e)} as ${outcomeOf(released)}.`,
  }));
}

/**
 * The server weighs the evidence again, and takes the outcome and the times from that.
 * @param {Entry} leak
 */
function releaseLeak(leak) {
  const fields = [facts([["Evidence", leak.evidence], ["Outcome", outcomeOf(leak)]])];
  openForm(`Release ${workOf(leak)}, which is over`, "Release", fields, () => act({
    op: "reconcile", doing: "Releasing", request: { allocs: [leak.alloc_id], apply: true },
    done: ({ releases: [released] }) =>
      released ? `Released ${workOf(leak)} as ${outcomeOf(released)}.` : `${workOf(leak)} is no longer a leak.`,
  }));
}
