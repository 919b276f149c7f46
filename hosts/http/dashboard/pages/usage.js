// One month's GPU-hours, and how busy they were.

import { h } from "/validator/dom.js";
import { selectParam } from "../fields.js";
import { columns, empty, figures, heading, loaded, meter, paged, panel, table } from "../parts.js";
import { query } from "../queries.js";
import { choice } from "../route.js";
import { DAY, hours, percent, utilisation } from "../words.js";
import { bookTabs, month, monthMenu, monthName } from "./books.js";

/** @import { Usage } from "/validator/berth.js" */

/** @type {Record<string, string>} */
const GROUPS = { pkg: "Project", user: "User", server: "Server", gpu_type: "GPU type" };

/**
 * Each day of a report by day, with its row if it has one.
 * @param {Usage} usage
 */
function daysOf({ from, to, rows }) {
  const length = Math.ceil((Date.parse(to) - Date.parse(from)) / 1000 / DAY);
  return Array.from({ length }, (_, i) => {
    const name = new Date(Date.parse(from) + i * DAY * 1000).toISOString().slice(0, 10);
    return { name, row: rows.find((row) => row.day === name) };
  });
}

/** @param {Usage} usage */
export function hoursByDay(usage) {
  const most = Math.max(0, ...usage.rows.map((row) => row.gpu_hours));
  return panel("GPU-hours booked", columns(`At most ${hours(most)} in a day.`, daysOf(usage).map(({ name, row }) =>
    ({ name, share: (row?.gpu_hours ?? 0) / (most || 1), text: hours(row?.gpu_hours ?? 0) }))));
}

/** @param {Usage} usage */
export const utilisationByDay = (usage) =>
  panel("Utilisation of booked GPUs",
    columns("From 0 to 100%. A hatched day was booked, but not observed.", daysOf(usage).map(({ name, row }) => {
      if (!row) return { name, share: 0, text: "nothing booked" };
      return { name, share: row.mean_util === null ? null : row.mean_util / 100, text: utilisation(row) };
    })));

/** @type {(usage: Usage, key: string) => import("/validator/dom.js").Child} */
function groups(usage, key) {
  if (usage.rows.length === 0) return empty("Nothing was booked in this month.");
  const mostFirst = usage.rows.toSorted((a, b) => b.gpu_hours - a.gpu_hours);
  const { shown, pager } = paged(mostFirst, { name: "rows", size: 100, noun: "row" });
  const booked = new Map(usage.servers.map((s) => [s.server, s.booked_share]));
  const rows = shown.map((row) => {
    const name = row.pkg ?? row.user ?? row.server ?? row.gpu_type ?? "";
    const share = booked.get(row.server ?? "");
    return {
      key: name,
      cells: [
        h("div", {}, name, share && h("span", "soft", ` · ${(share * 100).toFixed(1)}% of its capacity`),
          meter(row.gpu_hours / mostFirst[0].gpu_hours)),
        hours(row.gpu_hours), hours(row.failed_gpu_hours), utilisation(row),
      ],
    };
  });
  return [table([GROUPS[key], "#GPU-hours", "#On failed runs", "#Utilisation"], rows), pager];
}

export function usage() {
  const key = choice("per", Object.keys(GROUPS));
  return [
    bookTabs(),
    heading(`GPU use in ${monthName(month())}`, monthMenu(), selectParam("By", "per", GROUPS)),
    loaded(query("usage", { month: month(), by: ["day"] }), (days) => [
      figures([
        [hours(days.gpu_hours), "GPU-hours"],
        [hours(days.failed_gpu_hours), "on failed runs"],
        days.mean_util === null ? ["unknown", "utilisation"] : [`${Math.round(days.mean_util)}%`, "utilisation"],
        [percent(days.observed_share), "of the hours were observed"],
      ]),
      h("div", "halves", hoursByDay(days), utilisationByDay(days)),
    ]),
    loaded(query("usage", { month: month(), by: [key] }), (grouped) => groups(grouped, key)),
  ];
}
