// Requests to the server.

/** @import { Reason, Results } from "/validator/berth.js" */

/** @typedef {{user: string, role: string}} Grant */
/**
 * @template Result
 * @typedef {{result: Result, warnings?: Reason[], notes?: string[]}} Answer
 */
/** @typedef {{body?: object, headers?: Record<string, string>, signal?: AbortSignal, seconds?: number}} Options */

/** Why a request failed. Its status is 0 if no answer of berth's came. */
export class Problem extends Error {
  /** @param {{status: number, detail: string, reasons?: Reason[], may_have_written?: boolean}} problem */
  constructor({ status, detail, reasons = [], may_have_written: mayHaveWritten = false }) {
    super(detail);
    this.status = status;
    this.reasons = reasons;
    /** A change may have been made all the same. */
    this.isUnsure = status === 0 || mayHaveWritten;
  }
}

/** @param {unknown} error */
export const asProblem = (error) =>
  error instanceof Problem ? error : new Problem({ status: 0, detail: "The server cannot be reached" });

/** @type {(method: string, path: string, options: Options) => Promise<unknown>} */
async function send(method, path, { body, headers, signal, seconds = 70 }) {
  try {
    const response = await fetch(path, {
      method,
      body: body && JSON.stringify(body),
      headers: { "Content-Type": "application/json", Accept: "application/vnd.berth.answer+json", ...headers },
      signal: AbortSignal.any([AbortSignal.timeout(seconds * 1000), ...(signal ? [signal] : [])]),
    });
    const answer = await response.json();
    if (response.ok) return answer;
    if (response.status === 401 && path !== "/v1/session") window.dispatchEvent(new Event("doubt"));
    throw answer.detail ? new Problem(answer) : new Error("a proxy answered");
  } catch (error) {
    throw asProblem(error);
  }
}

/**
 * @template {keyof Results} Op
 * @param {Op} op
 * @param {object} request
 * @param {Options} [options]
 */
export function ask(op, request, options) {
  const path = `/v1/${op.replace("inventory_", "inventory/")}`;
  return /** @type {Promise<Answer<Results[Op]>>} */ (send("POST", path, { ...options, body: request }));
}

/** @type {(method: "GET" | "POST" | "DELETE", token?: string) => Promise<Grant>} */
export function askSession(method, token) {
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  return /** @type {Promise<Grant>} */ (send(method, "/v1/session", { headers, seconds: 10 }));
}
