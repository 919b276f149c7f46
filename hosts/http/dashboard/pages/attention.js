// What someone should look at, each with the button that mends it.

import { h } from "/validator/dom.js";
import { action } from "../actions.js";
import { serviceAction, strayAction } from "../dialogs/admin.js";
import { changesTo, showAllocation } from "../dialogs/allocation.js";
import { changesToReservation, obstaclesOf } from "../dialogs/reservation.js";
import { now } from "../live.js";
import { paged, section, tag } from "../parts.js";
import { DAY, outcomeOf, plainly, when, workOf } from "../words.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Lab } from "../live.js" */

/** @typedef {{key: string, kind: string, server: string, text: string, actions: () => Child}} Issue */

/**
 * @param {Lab} lab
 * @returns {Issue[]}
 */
export function issuesOf(lab) {
  const open = new Map(lab.open.map((e) => [e.alloc_id, e]));
  const isLeak = new Set(lab.leaks.map((e) => e.alloc_id));
  /** @type {(kind: string, found: {alloc_id: string, gpu_id?: string}, evidence: string) => Issue[]} */
  const ofAllocation = (kind, { alloc_id: id, gpu_id: gpu = "" }, evidence) => {
    const e = open.get(id);
    if (!e || (kind !== "leak" && isLeak.has(id))) return [];
    const text = `${workOf(e)} of ${e.user || "an unknown user"} on ${e.server}: ${plainly(evidence)}`;
    const actions = () => (kind === "intrusion" ? action("Details", workOf(e), () => showAllocation(e)) : changesTo(e));
    return [{ key: kind + id + gpu, kind, server: e.server ?? "", text, actions }];
  };
  return [
    ...lab.conflicts.map((c) => ({
      key: c.message, kind: "conflict", server: c.server, text: c.message, actions: () => undefined,
    })),
    ...lab.leaks.flatMap((e) => ofAllocation("leak", e, `it has ${outcomeOf(e)}, as ${e.evidence}`)),
    ...lab.servers.flatMap(({ name: server, gpus }) =>
      gpus.filter((gpu) => gpu.fault && gpu.out_of_service === undefined).map((gpu) => ({
        key: `faulty${server}/${gpu.id}`, kind: "faulty", server, text: `GPU ${gpu.id} of ${server}: ${gpu.fault}`,
        actions: () => serviceAction({ server, gpu: gpu.id, isOut: false }),
      }))),
    ...lab.strays.map((s) => ({
      key: `stray${s.server}/${s.gpu_id}`, kind: "stray", server: s.server, actions: () => strayAction(s),
      text: `GPU ${s.gpu_id} of ${s.server} is not booked: ${s.evidence.replace(`GPU ${s.gpu_id}: `, "")}`,
    })),
    ...lab.intrusions.flatMap((x) => ofAllocation("intrusion", x, x.evidence)),
    ...lab.idle.flatMap((x) => ofAllocation("idle", x, x.evidence)),
    ...lab.overdue.flatMap((x) => ofAllocation("overdue", x, x.evidence)),
    ...lab.reservations.filter((r) => obstaclesOf(r) && r.starts_at < now() + DAY).map((r) => ({
      key: r.reservation_id ?? "", kind: "blocked", server: r.server, actions: () => changesToReservation(r),
      text: `The reservation of ${r.user} on ${r.server} from ${when(r.starts_at)}: ${obstaclesOf(r)}`,
    })),
  ];
}

/** @param {Issue[]} issues */
export function attention(issues) {
  const { shown, pager } = paged(issues, { name: "issues", size: 5, noun: "issue" });
  return issues.length > 0 && section("Needs attention",
    h("ul", "card items attention", shown.map(({ key, kind, text, actions }) => h("li", { key },
      h("p", {}, tag(["conflict", "leak", "faulty"].includes(kind) ? "error" : "warning", kind), " ", text),
      h("div", "row", actions())))),
    pager);
}
