// The answers that the view needs besides the status. A view asks as it is drawn, and is drawn again when one comes.
// An answer belongs to its exact request, so none can be shown under another's heading.

import { asProblem, ask } from "./api.js";
import { live } from "./live.js";
import { redraw } from "./state.js";

/** @import { Results } from "/validator/berth.js" */
/** @import { Answer, Problem } from "./api.js" */

/**
 * @template Result
 * @typedef {object} Query
 * @property {Answer<Result>} [answer]
 * @property {number} [answeredAt]
 * @property {Problem} [problem] Why the last try failed.
 * @property {() => void} reload
 */

/**
 * @typedef {object} Upkeep
 * @property {number} every
 * @property {number} askedAt
 * @property {string} askedOn The id of the status at that time.
 * @property {AbortController} [underWay]
 */

/** Even with no change in the status, the inventory and the clock move on. */
const OLDEST_MS = 60_000;
const RETRY_MS = 5000;
const SLOW_MS = 15_000;

/** @type {Map<string, Query<unknown> & Upkeep>} */
const queries = new Map();
/** @type {Set<string>} */
const wanted = new Set();

/**
 * @template {keyof Results} Op
 * @param {Op} op
 * @param {object} request
 * @param {number} every the least seconds between two requests, while the status keeps changing
 */
export function query(op, request = {}, every = 60) {
  const key = op + JSON.stringify(request);
  wanted.add(key);
  if (!queries.has(key)) {
    /** @type {Query<unknown> & Upkeep} */
    const q = { every, askedAt: 0, askedOn: "", reload: () => load(q, op, request) };
    queries.set(key, q);
    q.reload();
  }
  return /** @type {Query<Results[Op]>} */ (queries.get(key));
}

/** @type {(q: Query<unknown> & Upkeep, op: keyof Results, request: object) => Promise<void>} */
async function load(q, op, request) {
  q.underWay?.abort();
  const underWay = new AbortController();
  Object.assign(q, { underWay, askedAt: Date.now(), askedOn: live.id });
  try {
    const answer = await ask(op, request, { signal: underWay.signal });
    Object.assign(q, { answer, answeredAt: Date.now(), problem: undefined });
  } catch (error) {
    if (underWay.signal.aborted) return;
    q.problem = asProblem(error);
    if (isRefusal(q.problem)) q.answer = undefined;
  }
  q.underWay = undefined;
  redraw();
}

/** @param {Problem} problem */
const isRefusal = (problem) => problem.reasons.length > 0 && problem.status !== 429;

/** Drops those that the view has not asked for since the last time. */
export function dropUnwanted() {
  for (const [key, q] of queries) {
    if (wanted.has(key)) continue;
    q.underWay?.abort();
    queries.delete(key);
  }
  wanted.clear();
}

export function reloadAll() {
  for (const q of queries.values()) q.reload();
}

export function reloadThoseDue() {
  for (const q of queries.values()) {
    const pause = q.askedOn === live.id ? OLDEST_MS : q.every * 1000;
    const isDue = Date.now() - q.askedAt > (q.problem ? Math.min(pause, RETRY_MS) : pause);
    if (isDue && !q.underWay) q.reload();
  }
}

/** Those that the view has asked for. */
const inUse = () => [...queries].flatMap(([key, q]) => (wanted.has(key) ? [q] : []));

export const answersInUse = () => inUse().flatMap((q) => q.answer ?? []);

/** The time of an answer that is still shown, though a newer one has failed or is slow to come. */
export const staleSince = () =>
  inUse().find((q) => q.answer && (q.problem || (q.underWay && Date.now() - q.askedAt > SLOW_MS)))?.answeredAt;
