// Stretches of time as bars that are true to scale, in as few lanes as keep them apart.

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

const MOST_LANES = 16;

/** The least width of a bar that a finger can hit, and the height of a lane, in pixels. */
const [TOUCH, LANE] = [34, 36];

/**
 * The midnight that begins a day in the browser's zone, some days after that of a time.
 * @type {(t: number, days: number) => number}
 */
export function midnightOf(t, days) {
  const date = new Date(t * 1000);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + days).getTime() / 1000;
}

/**
 * A bar that is too short for a finger is no button. A list beside the chart has it too.
 * @type {(bar: Bar, style: Record<string, string>, isSliver: boolean) => Child}
 */
function draw({ key, tone, text, more, onclick }, style, isSliver) {
  const title = `${text}, ${more}`;
  if (isSliver) return h("div", { key, class: `bar sliver ${tone}`, style, onclick, title });
  return h("button", { key, class: `bar ${tone}`, style, onclick, title, "aria-label": title }, text);
}

/**
 * The track has a line between each two of some equal columns.
 * @param {Bar[]} bars
 * @param {{start: number, end: number, columns: number}} scale
 */
export function lanes(bars, { start, end, columns }) {
  const pixels = Math.min(innerWidth, 1280) - 72;
  const shareAt = (/** @type {number} */ t) => Math.max(0, Math.min(1, (t - start) / (end - start)));
  /** @type {number[]} When each lane is free from. */
  const ends = [];
  /** @type {Child[]} */
  const placed = [];
  for (const bar of bars.toSorted((a, b) => a.from - b.from)) {
    const free = ends.findIndex((at) => at <= bar.from);
    const lane = free < 0 ? ends.length : free;
    if (lane === MOST_LANES) continue;
    ends[lane] = bar.to;
    const [left, width] = [shareAt(bar.from), shareAt(bar.to) - shareAt(bar.from)];
    const style = { left: `${left * 100}%`, width: `${width * 100}%`, top: `${lane * LANE}px` };
    placed.push(draw(bar, style, width * pixels < TOUCH));
  }
  const style = { height: `${ends.length * LANE}px`, backgroundSize: `${100 / columns}% 100%` };
  return { track: placed.length > 0 && h("div", { class: "track", style }, placed), drawn: placed.length };
}
