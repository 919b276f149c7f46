// The signed-in user's own jobs, bookings, waits and reservations.

import { h } from "/validator/dom.js";
import { action } from "../actions.js";
import { showAllocation } from "../dialogs/allocation.js";
import { stopAction } from "../dialogs/job.js";
import { isForMe } from "../dialogs/reservation.js";
import { now } from "../live.js";
import { marksOf, meter, paged, section, table, tag } from "../parts.js";
import { isMine } from "../state.js";
import { outcomeOf, placeOf, span, when, workOf } from "../words.js";
import { allocations, queue, reservations } from "./allocations.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Entry, Job, Sweep } from "/validator/berth.js" */
/** @import { Lab } from "../live.js" */

/** @type {Record<string, string>} */
const TONES = { running: "note", completed: "good", failed: "error", lost: "error", stopped: "warning" };

/** @param {Sweep} sweep */
function progress({ lines, completed, failed, halted, running }) {
  const others = Object.entries({ failed, stopped: halted, running }).filter(([, n]) => n > 0);
  return h("div", {},
    `${completed} of ${lines} completed`, others.map(([word, n]) => `, ${n} ${word}`),
    meter((completed + failed) / lines, failed > 0 ? "warning" : "good"));
}

/** @type {(lab: Lab, job: Job, held: Entry | undefined) => Child} */
function whereabouts(lab, job, held) {
  if (job.sweep) return progress(job.sweep);
  if (held) return placeOf(held);
  const start = lab.queue.find((w) => w.job === job.job_id)?.expected_start;
  if (start) return `expected to start ${when(start)}`;
  return job.state === "waiting" && job.after ? `after ${job.after.join(", ")}` : job.reason;
}

/** @type {(lab: Lab, all: Job[]) => Child} */
function jobs(lab, all) {
  const unendedFirst = all.toSorted((a, b) => Number(a.state === "ended") - Number(b.state === "ended"));
  const { shown, pager } = paged(unendedFirst, { name: "jobs", size: 8, noun: "job" });
  const rows = shown.map((job) => {
    const held = job.sweep ? undefined : lab.open.find((e) => e.job === job.job_id);
    const word = job.state === "ended" ? outcomeOf(job) : job.state;
    return {
      key: job.job_id,
      cells: [
        h("div", {}, h("strong", {}, workOf(job)), held && marksOf(held), h("p", "soft", h("code", {}, job.job_id))),
        tag(TONES[word] ?? "", word),
        whereabouts(lab, job, held),
        span((job.ended_at ?? now()) - job.since),
        h("div", "row", held && action("Details", workOf(job), () => showAllocation(held)), stopAction(job.job_id)),
      ],
    };
  });
  return all.length > 0 && section("Your jobs", table(["Job", "State", "Progress", "Age", ""], rows), pager);
}

/**
 * Whether it is the user's, and is not shown as a part of one of their jobs.
 * @param {{user?: string, job?: string}} thing
 */
export const isOwnBooking = (thing) => isMine(thing) && !thing.job;

/** @param {Lab} lab */
export const yours = (lab) => [
  jobs(lab, lab.jobs.filter(isMine)),
  allocations(lab.open.filter(isOwnBooking), "Your bookings", "yours"),
  queue(lab.queue.filter(isOwnBooking), "Your places in the queue", "places"),
  reservations(lab.reservations.filter(isForMe), "Your reservations"),
];
