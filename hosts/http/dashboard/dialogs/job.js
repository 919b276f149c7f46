// Stopping one of berth-run's jobs.

import { h } from "/validator/dom.js";
import { act, action, openForm } from "../actions.js";
import { live } from "../live.js";
import { mayTouch } from "../state.js";
import { workOf } from "../words.js";

/** @param {string | undefined} id */
const unended = (id) => live.lab?.jobs.find((job) => job.job_id === id && job.state !== "ended");

/** @param {string | undefined} id */
export function stopAction(id) {
  const job = unended(id);
  if (!job || !mayTouch(job)) return undefined;
  const what = job.sweep ? "all its lines, on every machine" : "its work";
  const fields = () => unended(id) && h("p", "soft", `Its wrapper stops ${what}, and then gives the GPUs back.`);
  const stop = () => openForm(`Stop ${workOf(job)}`, "Stop", fields, () => act({
    op: "stop", request: { job_id: id }, doing: "Asking it to stop",
    done: ({ state }) => (state === "ended" ? `Stopped ${workOf(job)}.` : `Asked ${workOf(job)} to stop.`),
  }));
  return action("Stop", workOf(job), stop);
}
