// Six months' cost, side by side.

import { h } from "/validator/dom.js";
import { empty, heading, loaded, paged, table, tag } from "../parts.js";
import { query } from "../queries.js";
import { money } from "../words.js";
import { bookTabs, costRequest, group, labelOf, month, monthAfter, monthMenu, monthName, nameOf } from "./books.js";
import { costOptions, unknowns } from "./cost.js";

/** @import { Cost } from "/validator/berth.js" */

/** @type {(names: string[], report: Cost, totals: Cost) => import("/validator/dom.js").Child} */
function sideBySide(names, report, totals) {
  if (report.rows.length === 0) return [empty("No known cost falls in these months."), unknowns(report)];
  const lines = [...Map.groupBy(report.rows, (row) => `${nameOf(row)}/${row.currency}`)];
  lines.sort(([a], [b]) => a.localeCompare(b));
  const { shown, pager } = paged(lines, { name: "rows", size: 100, noun: "row" });
  /** @param {Cost["rows"]} rows */
  const amounts = (rows) => names.map((name) => rows.find((row) => row.month === name)).map((row) => row && money(row));
  const sums = [...Map.groupBy(totals.rows, (row) => row.currency)].map(([currency, rows]) => ({
    key: currency, cells: ["Total", ...amounts(rows)].map((text) => text && h("strong", {}, text)),
  }));
  const closed = names.map((name) => report.closed_months?.includes(name) && tag("good", "closed"));
  return [
    table([group().title, ...names.map((name) => `#${monthName(name, "short")}`)], [
      ...shown.map(([key, rows]) => ({ key, cells: [labelOf(rows[0]), ...amounts(rows)] })),
      ...sums,
      ...(report.closed_months ? [{ key: "closed", cells: ["Books", ...closed] }] : []),
    ]),
    pager,
    unknowns(report),
  ];
}

export function months() {
  const names = [-5, -4, -3, -2, -1, 0].map((step) => monthAfter(month(), step));
  const request = { ...costRequest(), from: `${names[0]}-01`, to: `${monthAfter(month(), 1)}-01` };
  // The page adds no amounts, since its numbers are not exact.
  const totals = query("cost", { ...request, by: ["month"] });
  const grouped = query("cost", { ...request, by: ["month", group().key] });
  return [
    bookTabs(),
    heading("Cost, month by month", monthMenu("Up to"), costOptions()),
    loaded(grouped, (report) => loaded(totals, (sums) => sideBySide(names, report, sums))),
  ];
}
