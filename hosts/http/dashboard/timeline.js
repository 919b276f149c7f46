import { h } from "/validator/dom.js";
import { ask } from "./api.js";
import { bar, empty, gpusOf, refresh, span, tag } from "./parts.js";

/** @import { Entry } from "/validator/berth.js" */

const days = h("select", { ariaLabel: "Period", onchange: refresh },
  [1, 7, 30, 365].map((n) => h("option", { value: String(n), selected: n === 7 }, n === 1 ? "The last day" : `The last ${n} days`)));

/** @param {Entry} e */
const toneOf = (e) => (!e.released_at ? "" : e.outcome === "COMPLETED" ? "good" : e.outcome === "RUN_FAILED" ? "error" : "warning");

/**
 * Packs a server's allocations into as few lanes as keep them apart.
 * @param {Entry[]} entries
 */
function lanesOf(entries) {
  /** @type {Entry[][]} */
  const lanes = [];
  for (const e of entries.toSorted((a, b) => a.t - b.t)) {
    const lane = lanes.find((one) => (one[one.length - 1].released_at ?? Infinity) <= e.t);
    if (lane) lane.push(e);
    else lanes.push([e]);
  }
  return lanes;
}

/** @type {import("./parts.js").Page} */
export const timeline = {
  every: 15,
  controls: h("div", "row", days, h("span", "push"), tag("note", "open"), tag("good", "completed"), tag("error", "failed"), tag("warning", "ended otherwise")),
  async draw() {
    const now = Math.ceil(Date.now() / 60000) * 60;
    const length = Number(days.value) * 86400;
    const from = now - length;
    const { allocations, total } = (await ask("history", { from: new Date(from * 1000).toISOString() })).result;
    if (total === 0) return [empty("Nothing was booked in this period.")];
    /** @param {number} t */
    const share = (t) => Math.min(0.998, Math.max(0, (t - from) / length));
    /** @param {Entry} e */
    const block = (e) => Object.assign(bar(share(e.t), share(e.released_at ?? now), toneOf(e)), {
      textContent: `${e.pkg}/${e.exp_id}`,
      title: `${e.alloc_id}\n${e.user ?? ""} ${e.pkg}/${e.exp_id}\n${gpusOf(e)}, ${span((e.released_at ?? now) - e.t)}\n${e.outcome ?? "open"}`,
    });
    /** @type {Intl.DateTimeFormatOptions} */
    const format = length > 86400 ? { month: "short", day: "numeric" } : { timeStyle: "short" };
    const names = [...new Set(allocations.map((e) => e.server))].sort();
    return [
      h("div", "card lanes",
        h("span"), h("div", "axis", [0, 1, 2, 3].map((i) => h("span", {}, i === 3 ? "now" : new Date((from + (i * length) / 3) * 1000).toLocaleString([], format)))),
        names.flatMap((name) => [h("strong", {}, name), h("div", "stack", lanesOf(allocations.filter((e) => e.server === name)).map((lane) => h("div", "track", lane.map(block))))])),
      total > allocations.length && h("p", "soft", `These are the newest ${allocations.length} of ${total}.`),
    ];
  },
};
