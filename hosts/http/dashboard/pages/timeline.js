// What has run, as bars and as a list.

import { h } from "/validator/dom.js";
import { action } from "../actions.js";
import { showAllocation } from "../dialogs/allocation.js";
import { checkParam, selectParam, textParam } from "../fields.js";
import { lanes, midnightOf } from "../lanes.js";
import { now } from "../live.js";
import { empty, heading, link, loaded, marksOf, paged, section, steps, table, tag } from "../parts.js";
import { query } from "../queries.js";
import { choice, linkWith, param, wholeParam } from "../route.js";
import { state } from "../state.js";
import { DAY, dayOf, gpusOf, hours, outcomeOf, span, utilisation, when, workOf } from "../words.js";
import { serverMenu } from "./calendar.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Entry, History, Usage } from "/validator/berth.js" */

/** @typedef {{from: string, to: string, user?: string, pkg?: string, server?: string}} Search */
/** @typedef {{start: number, end: number, columns: number}} Scale */

const PERIODS = { week: "A week", day: "A day", month: "Four weeks", year: "A year" };

/** @type {Record<string, {days: number, columns: number}>} */
const SIZES = {
  day: { days: 1, columns: 4 }, week: { days: 7, columns: 7 },
  month: { days: 28, columns: 4 }, year: { days: 364, columns: 4 },
};

const MOST_BARS = 500;
const FURTHEST_BACK = 3650;

const shortDay = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric" });
const shortDate = new Intl.DateTimeFormat([], { day: "numeric", month: "short" });
const shortTime = new Intl.DateTimeFormat([], { hour: "numeric" });

/** @type {Record<string, string>} */
const TONES = { open: "note", completed: "good", failed: "error" };

/** @param {Entry} e */
const toneOf = (e) => TONES[outcomeOf(e)] ?? "warning";

/** @param {Entry} e */
const lengthOf = (e) => (e.released_at ? (e.length ?? 0) : now() - e.t);

/** @type {(history: History, scale: Scale) => Child} */
function bars({ allocations, total }, scale) {
  const { track, drawn } = lanes(allocations.map((e) => ({
    key: `${e.alloc_id}/${e.t}`, from: e.t, to: e.ended_at ?? e.released_at ?? now(), tone: toneOf(e), text: workOf(e),
    more: `${e.user || "an unknown user"}, ${gpusOf(e)}, from ${when(e.t)}, ${outcomeOf(e)}`,
    onclick: () => showAllocation(e),
  })), scale);
  const partial = `${drawn} of its ${total} allocations are drawn. Choose a day or a user to see the rest.`;
  return [track, drawn < total && h("p", "soft", partial)];
}

/**
 * The name of each column. That of a day in a week leads to the day.
 * @param {Scale} scale
 */
function axis({ start, end, columns }) {
  const width = (end - start) / columns;
  const starts = Array.from({ length: columns }, (_, i) => start + i * width);
  if (columns === 7) {
    return h("div", "days", starts.map((t) => {
      const noon = t + width / 2;
      const back = Math.round((midnightOf(now(), 0) - midnightOf(noon, 0)) / DAY);
      return link(linkWith({ period: "day", back, before: "" }), shortDay.format(noon * 1000));
    }));
  }
  const nameOf = (/** @type {number} */ t) =>
    width < DAY ? shortTime.format(t * 1000) : shortDate.format((t + DAY / 2) * 1000);
  return h("div", "ticks soft", starts.map((t) => h("span", {}, nameOf(t))));
}

/**
 * Each server is asked for apart, so that a busy one cannot push the others out.
 * @type {(usage: Usage, search: Search, scale: Scale) => Child}
 */
function chart(usage, search, scale) {
  const busiestFirst = usage.rows.toSorted((a, b) => b.gpu_hours - a.gpu_hours);
  const { shown, pager } = paged(busiestFirst, { name: "page", size: 6, noun: "server" });
  return shown.length > 0 && [
    h("p", "row",
      tag("note", "open"), tag("good", "completed"), tag("error", "failed"), tag("warning", "ended otherwise")),
    shown.map(({ server, gpu_hours: booked }) => h("article", { key: server, class: "card week" },
      h("div", "row",
        h("h2", {}, link(linkWith({ server, before: "" }), server)), h("span", "soft", `${hours(booked)} GPU-hours`)),
      axis(scale),
      loaded(query("history", { ...search, server, limit: MOST_BARS }, 15), (history) => bars(history, scale)))),
    pager,
  ];
}

/** @param {History} history */
function list({ allocations, total, next }) {
  if (total === 0) return empty("Nothing was booked in this period.");
  const rows = allocations.map((e) => ({
    key: `${e.alloc_id}/${e.t}`,
    cells: [
      h("div", {}, h("strong", {}, workOf(e)), marksOf(e), e.reason && h("p", "soft", e.reason)),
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
  const { days, columns } = SIZES[choice("period", Object.keys(PERIODS))];
  const back = Math.min(wholeParam("back"), FURTHEST_BACK);
  const scale = { start: midnightOf(now(), 1 - back - days), end: midnightOf(now(), 1 - back), columns };
  /** @type {Search} */
  const search = {
    from: new Date(scale.start * 1000).toISOString(), to: new Date(scale.end * 1000).toISOString(),
    server: param("server"), user: param("mine") ? state.grant?.user : param("user").trim(), pkg: param("pkg").trim(),
  };
  const [first, last] = [dayOf(scale.start), dayOf(scale.end - 1)];
  return [
    heading("Timeline", selectParam("Period", "period", PERIODS), serverMenu(),
      !param("mine") && textParam("User", "user", { placeholder: "anyone" }),
      textParam("Project", "pkg", { placeholder: "any" }), checkParam("Only mine", "mine")),
    steps("Periods", days === 1 ? first : `${first} to ${last}`,
      ["Earlier", back < FURTHEST_BACK && linkWith({ back: back + days, before: "" })],
      ["Later", back > 0 && linkWith({ back: Math.max(0, back - days), before: "" })]),
    loaded(query("usage", { ...search, by: ["server"] }, 15), (usage) => chart(usage, search, scale)),
    loaded(query("history", { ...search, limit: 25, before: wholeParam("before") }, 5), list),
  ];
}
