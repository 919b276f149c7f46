// What the page knows besides its address and the server's answers. All of it is one user's.

/** @import { Child } from "/validator/dom.js" */
/** @import { Reason, Variance } from "/validator/berth.js" */
/** @import { Answer, Grant } from "./api.js" */

/**
 * @typedef {object} Notice
 * @property {string} tone
 * @property {string[]} lines
 * @property {Reason[]} [warnings]
 * @property {() => void} [retry]
 */

/**
 * @typedef {object} State
 * @property {Grant} [grant]
 * @property {Notice} [notice] How the last change went.
 * @property {boolean} [isBusy] A change is on its way.
 * @property {{title: string, draw: () => Child}} [dialog]
 * @property {string} [copied]
 * @property {{files: File[], answer?: Answer<Variance>, failure?: string}} [bill]
 */

/** @type {State} */
export let state = {};

/** @param {Grant} [grant] */
export function startAfresh(grant) {
  state = { grant };
}

export const redraw = () => void window.dispatchEvent(new Event("redraw"));

export const isAdmin = () => state.grant?.role === "admin";
export const mayBook = () => isAdmin() || state.grant?.role === "user";
/** @param {{user?: string}} thing */
export const isMine = (thing) => thing.user === state.grant?.user;
/** @param {{user?: string}} thing */
export const mayTouch = (thing) => isAdmin() || (mayBook() && isMine(thing));
