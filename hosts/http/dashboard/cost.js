import { h } from "/validator/dom.js";
import { Problem, ask } from "./api.js";
import { bars, empty, figures, refresh, table } from "./parts.js";

/** @import { Cost, Usage } from "/validator/berth.js" */
/** @import { Child } from "/validator/dom.js" */

const MOST_BARS = 15;
const month = h("input", { type: "month", ariaLabel: "Month", value: new Date().toISOString().slice(0, 7), onchange: refresh });

/** @param {number} n */
const hours = (n) => n.toLocaleString([], { maximumFractionDigits: 1 });

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
const chart = (title, ...content) => h("div", "card", h("h2", {}, title), content);

/** @type {(rows: {name: string, value: number, text: string, tone?: string}[], full?: number) => HTMLElement} */
function ranked(rows, full) {
  const top = rows.toSorted((a, b) => b.value - a.value).slice(0, MOST_BARS);
  return h("div", {}, bars(top.map((row) => ({ ...row, share: row.value / (full ?? top[0].value) }))),
    rows.length > top.length && h("p", "soft", `and ${rows.length - top.length} more`), rows.length === 0 && h("p", "soft", "Nothing in this month."));
}

/** @type {(usage: Usage, key: "day" | "pkg") => Map<string, number>} */
const sums = (usage, key) => usage.rows.reduce((by, row) => by.set(row[key], (by.get(row[key]) ?? 0) + row.gpu_hours), new Map());

/** @type {(usage: Usage, name: string) => HTMLElement} */
function daily(usage, name) {
  const byDay = sums(usage, "day");
  const most = Math.max(0, ...byDay.values());
  const [year, number] = name.split("-").map(Number);
  const days = Array.from({ length: new Date(year, number, 0).getDate() }, (_, i) => `${name}-${String(i + 1).padStart(2, "0")}`);
  return chart("GPU-hours by day", h("p", "soft", `At most ${hours(most)} in a day.`),
    h("div", "days", days.map((day) => {
      const column = h("div", { title: `${day}: ${hours(byDay.get(day) ?? 0)} GPU-hours` });
      column.style.height = `${((byDay.get(day) ?? 0) / (most || 1)) * 100}%`;
      return column;
    })),
    h("div", "axis", h("span", {}, days[0]), h("span", {}, days.at(-1))));
}

/** @param {Cost} report */
const costCharts = ({ totals, rows }) =>
  totals.map(({ currency }) => chart(`Cost by consumer, ${currency}`, ranked(rows.filter((row) => row.currency === currency)
    .map((row) => ({ name: row.consumer ?? "", value: Number(row.amount), text: row.amount, tone: row.consumer === "(idle)" ? "warning" : "" })))));

/** @type {import("./parts.js").Page} */
export const cost = {
  every: 60,
  controls: h("div", "row", month, h("span", "soft", "UTC")),
  async draw() {
    const name = month.value || new Date().toISOString().slice(0, 7);
    const usage = (await ask("usage", { month: name, by: ["day", "pkg"] })).result;
    /** @type {Cost | undefined} */
    let report;
    let why = "";
    try {
      report = (await ask("cost", { month: name, by: ["consumer"] })).result;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      why = error.message;
    }
    /** @type {[string, string][]} */
    const money = (report?.totals ?? []).flatMap((t) => [[`${t.amount} ${t.currency}`, "known cost"], [`${t.idle} ${t.currency}`, "of it idle"]]);
    return [
      figures([[hours(usage.gpu_hours), "GPU-hours"], [hours(usage.failed_gpu_hours), "on failed runs"], ...money]),
      h("div", "halves",
        daily(usage, name),
        report ? costCharts(report) : empty(`No cost can be shown: ${why}`),
        chart("GPU-hours by package", ranked([...sums(usage, "pkg")].map(([pkg, value]) => ({ name: pkg, value, text: hours(value) })))),
        chart("Capacity booked", ranked(usage.servers.flatMap(({ server, booked_share: value }) => (value === null ? [] : [{ name: server, value, text: `${(value * 100).toFixed(1)}%` }])), 1))),
      report?.unknown.length ? [h("h2", {}, "Unknown, and in no total"), table(["What", "Why"], report.unknown.map((u) => [u.resource_id ?? u.server, u.reason]))] : null,
    ];
  },
};
