/** @import { Reason, Results } from "/validator/berth.js" */

/** @typedef {{user: string, role: string}} Grant */

/** An answer that is not 200, with the server's own words. */
export class Problem extends Error {
  /** @param {{status: number, detail: string, reasons?: Reason[]}} problem */
  constructor({ status, detail, reasons = [] }) {
    super(detail);
    this.status = status;
    this.codes = reasons.map((reason) => reason.code);
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {Record<string, string>} [headers]
 */
async function send(method, path, body, headers) {
  const response = await fetch(path, {
    method,
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", Accept: "application/vnd.berth.answer+json", ...headers },
  });
  const answer = await response.json();
  if (!response.ok) throw new Problem(answer);
  return answer;
}

/**
 * @template {keyof Results} Op
 * @param {Op} op
 * @param {object} request
 * @returns {Promise<{result: Results[Op], warnings?: Reason[]}>}
 */
export const ask = (op, request = {}) => send("POST", `/v1/${op.replace("inventory_", "inventory/")}`, request);

/** @type {(method: string, token?: string) => Promise<Grant>} */
export const session = (method, token) => send(method, "/v1/session", undefined, token ? { Authorization: `Bearer ${token}` } : {});
