// One month's cost.

import { h } from "/validator/dom.js";
import { action, fetchFile } from "../actions.js";
import { checkParam } from "../fields.js";
import { copyable, empty, figures, heading, loaded, meter, paged, panel, section, table, tag } from "../parts.js";
import { query } from "../queries.js";
import { hours, money } from "../words.js";
import {
  bookTabs, costRequest, group, groupMenu, labelOf, month, monthMenu, monthName, nameOf, thisMonth,
} from "./books.js";
import { resourceLink } from "./inventory.js";

/** @import { Cost, Row } from "/validator/berth.js" */

export const costOptions = () => [
  groupMenu(), checkParam("Pass on to projects", "rollup"), checkParam("As billed", "actual"),
];

const request = () => ({ ...costRequest(), month: month(), by: [group().key] });

/** @type {(label: string, format: "csv" | "focus") => import("/validator/dom.js").Child} */
function downloadAction(label, format) {
  const name = `${format === "csv" ? `cost-by-${group().key}` : "focus"}-${month()}.csv`;
  const save = () => fetchFile(
    { op: "cost", request: { ...request(), [format]: true }, name },
    (report) => report[format],
    (report) => (report.unknown.length > 0 ? " The costs that are unknown are not in it." : ""));
  return action(label, `for ${monthName(month())}`, save);
}

/** @param {Cost} report */
function amounts({ rows }) {
  const largestFirst = rows.toSorted((a, b) =>
    a.currency.localeCompare(b.currency) || Number(b.amount) - Number(a.amount));
  const largest = new Map(largestFirst.toReversed().map((row) => [row.currency, Number(row.amount)]));
  /** @param {Row} row */
  const bar = (row) =>
    meter(Number(row.amount) / (largest.get(row.currency) ?? 1), row.consumer === "(idle)" ? "idle" : "");
  const { shown, pager } = paged(largestFirst, { name: "rows", size: 100, noun: "row" });
  return [
    table([group().title, "#GPU-hours", "#Amount"], shown.map((row) => ({
      key: nameOf(row) + row.currency,
      cells: [[labelOf(row), bar(row)], row.gpu_hours > 0 && hours(row.gpu_hours), money(row)],
    }))),
    pager,
  ];
}

/** @param {Cost} report */
export function unknowns({ unknown }) {
  const { shown, pager } = paged(unknown, { name: "unknown", size: 10, noun: "unknown cost" });
  return unknown.length > 0 && section("Unknown, and in no total",
    table(["What", "Why"], shown.map((u) => ({
      key: `${u.resource_id}/${u.server}/${u.reason}`,
      cells: [u.resource_id ? resourceLink(u.resource_id) : u.server, u.reason],
    }))),
    pager);
}

/** @param {Cost} report */
function drift({ drift: all = [] }) {
  const { shown, pager } = paged(all, { name: "drift", size: 25, noun: "change" });
  const hasOwnColumn = !["consumer", "resource"].includes(group().key);
  const rows = shown.map((d) => {
    const names = [...(hasOwnColumn ? [d.reef ?? d.owner ?? d.kind] : []), d.resource_id, d.consumer];
    return {
      key: JSON.stringify([names, d.currency]),
      cells: [...names, d.closed_amount, d.today_amount, `${d.change} ${d.currency}`],
    };
  });
  const titles = [...(hasOwnColumn ? [group().title] : []), "Resource", "Consumer", "#As closed", "#Today", "#Change"];
  return all.length > 0 && section("What today's records would change", table(titles, rows), pager);
}

/** @param {Cost} report */
function standing(report) {
  if (report.closed) return [tag("good", "closed"), "These figures no longer change."];
  if (report.closed_months) return [tag("warning", "closed"), "Its bill was saved afterwards, and is not closed."];
  return [tag("", "open"), "These figures follow today's records."];
}

/** @param {Cost} report */
const hourCosts = ({ gpu_hour_costs: rows = [] }) =>
  rows.length > 0 && section("What a GPU-hour really cost",
    table(["Resource", "#Hours booked", "#Each booked", "#Each used", "#Booked, but seen idle"], rows.map((c) => {
      /** @param {string | null} amount */
      const price = (amount) => (amount === null ? "not observed" : `${amount} ${c.currency}`);
      return {
        key: c.resource_id + c.currency,
        cells: [c.resource_id, hours(c.booked_gpu_hours), price(c.per_booked_gpu_hour), price(c.per_used_gpu_hour),
          price(c.seen_idle_amount)],
      };
    })));

/** The server never writes to the data folder, which is kept in git. */
const closing = () =>
  panel("Close this month",
    h("p", "soft", "Once it is closed, no later edit moves these figures. ",
      "Run this beside your data folder, and commit the file."),
    copyable("the command", `berth cost close --month ${month()}`));

/** @param {Cost} report */
function reportOf(report) {
  /** @type {[string, string][]} */
  const totals = report.totals.flatMap((total) => [
    [money(total), month() === thisMonth() ? "known cost so far" : "known cost"],
    [money({ ...total, amount: total.idle }), "of it for idle GPUs"],
  ]);
  return [
    figures(totals),
    h("div", "row",
      standing(report),
      h("span", "row push", downloadAction("Download CSV", "csv"), downloadAction("Download FOCUS", "focus"))),
    report.rows.length > 0 ? amounts(report) : empty("No known cost falls in this month."),
    report.at_price &&
      h("p", "soft", `At their recorded price, having no external ids: ${report.at_price.join(", ")}.`),
    drift(report),
    unknowns(report),
    hourCosts(report),
    !report.closed_months && month() < thisMonth() && closing(),
  ];
}

export const cost = () => [
  bookTabs(),
  heading(`Cost in ${monthName(month())}`, monthMenu(), costOptions()),
  loaded(query("cost", request()), reportOf),
];
