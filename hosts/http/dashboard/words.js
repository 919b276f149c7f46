// How times, figures and the server's reasons are put to people.

import { withHint } from "/validator/dom.js";
import { now } from "./live.js";

/** @import { Arg, Reason } from "/validator/berth.js" */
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

/** @typedef {{gpu_ids?: string[] | null, gpu_type?: string | null, gpu_count?: number, share_gb?: number}} Holding */

/** @param {Holding} holding */
export const gpusOf = (holding) => (holding.share_gb ? `${holding.share_gb} GB of ` : "") + cardsOf(holding);

/** @param {Holding} holding */
function cardsOf({ gpu_ids: ids, gpu_type: type, gpu_count: count }) {
  if (ids?.length) return `GPU${ids.length > 1 ? "s" : ""} ${ids.join(", ")}${type ? ` (${type})` : ""}`;
  if (!count) return "no GPU";
  return type ? `${count} × ${type}` : `${count} GPU${count > 1 ? "s" : ""}`;
}

/**
 * An allocation or a reservation, or all the parts of a group of them.
 * @param {Holding & {server?: string, parts?: {server?: string}[]}} booking
 */
export const placeOf = (booking) =>
  booking.parts
    ? `${gpusOf(booking)} on each of ${booking.parts.map((part) => part.server).join(", ")}`
    : `${gpusOf(booking)} on ${booking.server}`;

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

/** @type {Record<string, string>} The page's words for the API's terms. */
const TERMS = {
  DISABLED: "out of service",
  at: "the start",
  exp: "the experiment",
  expected_start: "the expected start",
  for: "the hours",
  gpu_count: "the number of GPUs",
  gpu_ids: "GPU numbers",
  gpu_type: "the GPU type",
  "gpu_type/min_mem_gb": "that type and memory",
  max_for: "time limit",
  max_hours: "time limit",
  min_hours: "the hours",
  min_mem_gb: "the memory",
  nodes: "the number of servers",
  pkg: "the project",
  share_gb: "the share",
  until: "the end",
};

/** @param {Arg} arg */
function wordsFor({ kind, text, seconds = 0 }) {
  if (kind === "time") return when(seconds);
  return (kind === "term" && TERMS[text]) || text;
}

/** @type {(sentence: string, args: Arg[]) => string} */
const inOwnWords = (sentence, args) =>
  args.reduce((text, arg) => text.replace(arg.text, () => wordsFor(arg)), sentence);

/** @param {string} clause */
const isForTheCommandLine = (clause) => clause.includes("--") || clause.includes("`berth ");

/**
 * A reason with its arguments in the reader's own words, and without advice that is about the command line.
 * @param {string} sentence
 * @param {Arg[]} [args]
 */
export function plainly(sentence, args = []) {
  const [first, ...more] = sentence.split("; ");
  const kept = [first, ...more.filter((clause) => !isForTheCommandLine(clause))].join("; ");
  return inOwnWords(kept, args);
}

/** @param {Reason} reason */
function sentenceOf({ code, message, hint, args = [] }) {
  const earlier = args.find((arg) => arg.kind === "alloc_id");
  if (code === "request_id_reused" && earlier) return `the earlier try did go through, as ${earlier.text}`;
  return plainly(hint ? `${message}; ${hint}` : message, args);
}

/**
 * A warning keeps its advice, which may well be a command for an admin.
 * @param {Reason} reason
 */
export const warningOf = (reason) => inOwnWords(withHint(reason), reason.args ?? []);

/** @param {Problem} problem */
export function sentencesOf({ reasons, message }) {
  return reasons.length > 0 ? reasons.slice(0, 8).map(sentenceOf) : [message];
}
