// What has run, as bars and as a list.

import { h } from "/validator/dom.js";
import { action } from "../actions.js";
import { showAllocation } from "../dialogs/allocation.js";
import { checkParam, selectParam } from "../fields.js";
import { lanes } from "../lanes.js";
import { now } from "../live.js";
import { empty, heading, link, loaded, paged, section, steps, table, tag } from "../parts.js";
import { query } from "../queries.js";
import { choice, linkWith, param, wholeParam } from "../route.js";
import { state } from "../state.js";
import { DAY, HOUR, dayOf, gpusOf, hours, outcomeOf, span, utilisation, when, workOf } from "../words.js";
import { serverMenu } from "./calendar.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Entry, History, Usage } from "/validator/berth.js" */

/** @typedef {{from: string, user?: string, server?: string}} Search */

const PERIODS = { week: "The last 7 days", day: "The last day", month: "The last 30 days", year: "The last year" };
/** @type {Record<string, number>} */
const DAYS = { day: 1, week: 7, month: 30, year: 365 };
/** @type {Record<string, string>} */
const TONES = { open: "note", completed: "good", failed: "error" };

/** @param {Entry} e */
const toneOf = (e) => TONES[outcomeOf(e)] ?? "warning";

/** @type {(history: History, start: number) => Child} */
function bars({ allocations, total }, start) {
  const { track, drawn } = lanes(allocations.map((e) => ({
    key: `${e.alloc_id}/${e.t}`, from: e.t, to: e.ended_at ?? e.released_at ?? now(), tone: toneOf(e), text: workOf(e),
    more: `${e.user || "an unknown user"}, ${gpusOf(e)}, from ${when(e.t)}, ${outcomeOf(e)}`,
    onclick: () => showAllocation(e),
  })), start, now());
  const partial = `${drawn} of its ${total} allocations are drawn. The list has them all.`;
  return [track, drawn < total && h("p", "soft", partial)];
}

/**
 * Each server is asked for apart, so that a busy one cannot push the others out.
 * @type {(usage: Usage, search: Search, start: number) => Child}
 */
function chart(usage, search, start) {
  const busiestFirst = usage.rows.toSorted((a, b) => b.gpu_hours - a.gpu_hours);
  const { shown, pager } = paged(busiestFirst, { name: "page", size: 5, noun: "server" });
  const format = now() - start > 2 * DAY ? dayOf : when;
  const axis = h("div", "axis", [format(start), format((start + now()) / 2), "now"].map((text) => h("span", {}, text)));
  return shown.length > 0 && [
    h("p", "row",
      tag("note", "open"), tag("good", "completed"), tag("error", "failed"), tag("warning", "ended otherwise")),
    shown.map(({ server, gpu_hours: booked }) => h("article", { key: server, class: "card week" },
      h("div", "row",
        h("h2", {}, link(linkWith({ server, before: "" }), server)), h("span", "soft", `${hours(booked)} GPU-hours`)),
      loaded(query("history", { ...search, server, limit: 100 }, 15), (history) => bars(history, start)),
      axis)),
    pager,
  ];
}

/** @param {History} history */
function list({ allocations, total, next }) {
  if (total === 0) return empty("Nothing was booked in this period.");
  const rows = allocations.map((e) => ({
    key: `${e.alloc_id}/${e.t}`,
    cells: [
      h("div", {}, h("strong", {}, workOf(e)), e.reason && h("p", "soft", e.reason)),
      e.user, `${gpusOf(e)} on ${e.server}`, when(e.t), span(lengthOf(e)), utilisation(e),
      tag(toneOf(e), outcomeOf(e)), action("Details", workOf(e), () => showAllocation(e)),
    ],
  }));
  return section("Allocations, newest first",
    table(["Work", "User", "GPUs", "From", "For", "Utilisation", "Outcome", ""], rows),
    steps("Pages of allocations", `${allocations.length} of ${total}${param("before") && " older ones"}`,
      ["Newest", param("before") !== "" && linkWith({ before: "" })],
      ["Older", next !== null && linkWith({ before: next })]));
}

export function timeline() {
  // The start moves by the hour, so that the requests stay the same from one drawing to the next.
  const start = Math.floor(now() / HOUR) * HOUR - DAYS[choice("period", Object.keys(PERIODS))] * DAY;
  /** @type {Search} */
  const search = {
    from: new Date(start * 1000).toISOString(), server: param("server"), user: param("mine") && state.grant?.user,
  };
  return [
    heading("Timeline", selectParam("Period", "period", PERIODS), serverMenu(), checkParam("Only mine", "mine")),
    loaded(query("usage", { ...search, by: ["server"] }, 15), (usage) => chart(usage, search, start)),
    loaded(query("history", { ...search, limit: 25, before: wholeParam("before") }, 5), list),
  ];
}

/** @param {Entry} e */
const lengthOf = (e) => (e.released_at ? (e.length ?? 0) : now() - e.t);
