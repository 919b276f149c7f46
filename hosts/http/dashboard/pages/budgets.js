// How each grant and each limit stands.

import { h } from "/validator/dom.js";
import { action, fetchFile } from "../actions.js";
import { columns, copyable, heading, loaded, meter, paged, panel, section, table, tag } from "../parts.js";
import { query } from "../queries.js";
import { hours, money, percent } from "../words.js";
import { bookTabs, month, monthMenu, monthName } from "./books.js";

/** @import { Budget, Budgets } from "/validator/berth.js" */

const EXAMPLE = "berth budget set vision --amount 500 --currency EUR --per month --consumer vision";

/** @param {Budget} b */
const unitOf = (b) => b.unit.replace("gpu", "GPU").replace("service-", "service ");

/** @param {Budget} b */
function outlook(b) {
  if (b.runs_out) return `At this pace it runs out on ${b.runs_out}.`;
  if (b.days_left === 0) return `It has ended, with ${b.unspent} ${unitOf(b)} unspent.`;
  if (b.missing) return "Whether it lasts is not known.";
  return b.per ? `At this pace it lasts the ${b.per}.` : `At this pace, ${b.unspent} ${unitOf(b)} expire unspent.`;
}

/** @param {Budget} b */
function coverage({ server, consumer, consumers, name }) {
  const shares = consumers?.map((c) => (c.share ? `${c.name} (${percent(c.share)})` : c.name)).join(", ");
  const whom = shares ?? consumer ?? "everyone";
  return name && h("p", "soft", `For ${whom}${server ? ` on ${server}` : ""}.`);
}

/** @param {Budget} b */
const burnDown = ({ burn_down: months, limit }) =>
  months && columns("What is left after each month. Hatched months are projected.",
    months.map(({ month: name, left, projected }) => ({
      name, share: Math.max(0, Math.min(1, Number(left) / Number(limit))), text: left, isGuess: projected,
    })));

/** @param {string} budget */
function statements(budget) {
  const quarter = `${month().slice(0, 4)}-Q${Math.ceil(Number(month().slice(5)) / 3)}`;
  /** @type {(label: string, format: "html" | "csv") => import("/validator/dom.js").Child} */
  const button = (label, format) => {
    const file = { request: { budget, quarter, [format]: true }, name: `${budget}-${quarter}.${format}` };
    const save = () => fetchFile({ op: "cost_statement", ...file }, (statement) => statement[format]);
    return action(label, `of ${budget} for ${quarter}`, save);
  };
  return h("div", "row", h("span", "soft", quarter), button("Statement", "html"), button("CSV", "csv"));
}

/** @param {Budget} b */
function card(b) {
  const tone = b.spent ? "error" : b.warning || b.missing ? "warning" : "good";
  const uncounted = [
    ...(b.uncounted ?? []).map(money),
    ...(b.unpriced_gpu_hours ? [`${hours(b.unpriced_gpu_hours)} GPU-hours with no price`] : []),
  ];
  const balance = b.left.startsWith("-") ? `which is ${b.left.slice(1)} over` : `which leaves ${b.left}`;
  return h("article", "card stack",
    h("div", "row",
      h("h3", {}, b.name ?? b.consumer), h("span", "soft", b.period),
      h("span", "push", tag(tone, b.spent ? "spent" : `${Math.floor(b.share * 100)}% used`))),
    coverage(b),
    meter(b.share, tone),
    h("p", {}, h("strong", {}, b.used), ` of ${b.limit} ${unitOf(b)}, ${balance}.`),
    !b.spent && h("p", "soft", outlook(b)),
    uncounted.length > 0 && h("p", "soft", `Not counted: ${uncounted.join(", ")}.`),
    b.missing?.map((why) => h("p", "soft", `Missing: ${why}.`)),
    burnDown(b),
    b.name && statements(b.name));
}

/** @param {Budgets} all */
function uncovered({ uncovered: all = [] }) {
  const { shown, pager } = paged(all, { name: "rows", size: 25, noun: "consumer" });
  const rows = shown.map((u) => ({ key: u.consumer + u.currency, cells: [u.consumer, money(u)] }));
  return all.length > 0 && section("Cost that no grant covers", table(["Consumer", "#Amount"], rows), pager);
}

/** @param {Budgets} all */
function standing(all) {
  if (all.budgets.length === 0) {
    return panel("There is no budget yet",
      h("p", "soft", "Run this beside your data folder, and commit the file:"), copyable("the example", EXAMPLE));
  }
  const kinds = Map.groupBy(all.budgets, (b) => (b.per ? "Limits" : "Grants"));
  return [
    [...kinds].sort().map(([title, budgets]) => section(title, h("div", "cards", budgets.map(card)))),
    uncovered(all),
  ];
}

export const budgets = () => [
  bookTabs(),
  heading(`Budgets in ${monthName(month())}`, monthMenu()),
  loaded(query("budget", { month: month() }), standing),
];
