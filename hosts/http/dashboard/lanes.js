// Stretches of time as bars, in as few lanes as keep them apart.

import { h } from "/validator/dom.js";

/** @import { Child } from "/validator/dom.js" */

/**
 * @typedef {object} Bar
 * @property {string} key
 * @property {number} from
 * @property {number} to
 * @property {string} tone
 * @property {string} text
 * @property {string} more What its text and its place do not tell those who cannot see it.
 * @property {() => void} onclick
 */

const MOST_LANES = 8;
/** The least width of a bar that a finger can hit, in pixels. */
const TOUCH = 34;

/**
 * @param {Bar[]} bars
 * @param {number} start
 * @param {number} end
 */
export function lanes(bars, start, end) {
  const least = TOUCH / (Math.min(innerWidth, 1280) - 72);
  const shareAt = (/** @type {number} */ t) => Math.max(0, Math.min(1, (t - start) / (end - start)));
  /** @type {number[]} Where each lane is free from. */
  const ends = [];
  /** @type {Child[]} */
  const placed = [];
  for (const { key, from, to, tone, text, more, onclick } of bars.toSorted((a, b) => a.from - b.from)) {
    const left = Math.min(shareAt(from), 1 - least);
    const width = Math.max(least, shareAt(to) - left);
    const free = ends.findIndex((at) => at <= left);
    const lane = free < 0 ? ends.length : free;
    if (lane === MOST_LANES) continue;
    ends[lane] = left + width;
    const style = { left: `${left * 100}%`, width: `${width * 100}%`, top: `${lane * (TOUCH + 2)}px` };
    const label = `${text}, ${more}`;
    placed.push(h("button", { key, class: `bar ${tone}`, style, onclick, title: label, "aria-label": label }, text));
  }
  return {
    track: h("div", { class: "track", style: { height: `${ends.length * (TOUCH + 2)}px` } }, placed),
    drawn: placed.length,
  };
}
