// How times, figures and the server's reasons are put to people.

import { now } from "./live.js";

/** @import { Reason } from "/validator/berth.js" */
/** @import { Problem } from "./api.js" */

export const HOUR = 3600;
export const DAY = 24 * HOUR;

/** @param {number} seconds */
export function span(seconds) {
  const s = Math.abs(seconds);
  if (s < 60) return "under a minute";
  if (s < 2 * HOUR) return `${Math.round(s / 60)} min`;
  return s < 2 * DAY ? `${Math.round(s / HOUR)} h` : `${Math.round(s / DAY)} days`;
}

const clock = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit" });
const calendarDay = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short" });

/** @param {number} t */
export const dayOf = (t) => calendarDay.format(t * 1000);

/**
 * A time in the browser's zone, with its day unless that is today.
 * @param {number} t
 */
export function when(t) {
  const date = new Date(t * 1000);
  if (Number.isNaN(date.getTime())) return "unknown";
  if (Math.abs(t - now()) > 300 * DAY) return date.toLocaleDateString([], { dateStyle: "medium" });
  return dayOf(t) === dayOf(now()) ? clock.format(date) : `${dayOf(t)}, ${clock.format(date)}`;
}

/** @param {{expected_end?: number}} allocation */
export function endOf({ expected_end: end }) {
  if (!end) return "not given";
  return end < now() ? `overdue by ${span(now() - end)}` : `${when(end)}, in ${span(end - now())}`;
}

/** @param {{gpu_ids?: string[] | null, gpu_type?: string | null, gpu_count?: number}} holding */
export function gpusOf({ gpu_ids: ids, gpu_type: type, gpu_count: count }) {
  if (ids?.length) return `GPU${ids.length > 1 ? "s" : ""} ${ids.join(", ")}${type ? ` (${type})` : ""}`;
  if (!count) return "no GPU";
  return type ? `${count} × ${type}` : `${count} GPU${count > 1 ? "s" : ""}`;
}

/** @param {{pkg?: string, exp_id?: string}} allocation */
export const workOf = ({ pkg, exp_id: exp }) => [pkg, exp].filter(Boolean).join("/");

/** @type {Record<string, string>} */
export const OUTCOMES = {
  ENDED: "ended", COMPLETED: "completed", RUN_FAILED: "failed", RUN_HALTED: "stopped", SKIPPED: "skipped",
};

/** @param {{outcome?: string}} allocation */
export const outcomeOf = ({ outcome }) => (outcome ? (OUTCOMES[outcome] ?? outcome) : "open");

/** @param {number} n */
export const hours = (n) => n.toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });

/** @param {{amount: string, currency: string}} price */
export const money = ({ amount, currency }) => `${amount} ${currency}`;

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.01 ? "under 1%" : `${Math.round(share * 100)}%`);

/** @param {{mean_util?: number | null, observed_share?: number}} use */
export function utilisation({ mean_util: mean, observed_share: observed = 0 }) {
  if (!observed) return "not observed";
  return `${Math.round(mean ?? 0)}%${observed < 0.995 ? ` (${percent(observed)} observed)` : ""}`;
}

/** @type {[RegExp, string][]} The API's names for what the page's fields ask for. */
const GLOSSARY = [
  [/^start_latency=0$/, "jobs start at once"],
  [/^start_latency=(\d+)$/, "its start delay is rated $1, where 0 is none"],
  [/^server status is DISABLED/, "it is out of service"],
  [/no GPU block matches gpu_type\/min_mem_gb/, "it has no GPU of that type and memory"],
  [/gpu_type\/min_mem_gb/, "that type and memory"],
  [/\b(?:gpu_ids|capacity): /g, ""],
  [/has no gpu_ids/, "does not name its GPUs"],
  [/\bexpected_start\b/g, "the expected start"],
  [/\bmax_(?:hours|for)\b/g, "time limit"],
  [/\bgpu_count\b/g, "the number of GPUs"],
  [/\bgpu_ids\b/g, "the list of GPUs"],
  [/\bgpu_type\b/g, "the GPU type"],
  [/\bmin_mem_gb\b/g, "the memory"],
  [/^(?:min_hours|for) must\b/, "the hours must"],
  [/^pkg\b/, "the project"],
  [/^exp\b/, "the experiment"],
  [/^request_id "[^"]*" was used for (\S+).*/, "the earlier try did go through, as $1"],
];

/**
 * A reason without the names of fields, and without advice that is about the command line.
 * @param {string} reason
 */
export function plainly(reason) {
  const [first, ...more] = reason.split("; ");
  let text = [first, ...more.filter((clause) => !/(?:^|\s)--[a-z]|`berth /.test(clause))].join("; ");
  for (const [pattern, words] of GLOSSARY) text = text.replace(pattern, words);
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (time) => when(Date.parse(time) / 1000));
}

/** @param {Problem} problem */
export function sentencesOf({ reasons, message }) {
  /** @param {Reason} reason */
  const sentence = (reason) => plainly(reason.hint ? `${reason.message}; ${reason.hint}` : reason.message);
  return reasons.length > 0 ? reasons.slice(0, 8).map(sentence) : [message];
}
