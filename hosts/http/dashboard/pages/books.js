// What the views of money share: their tabs, and the month that they are of.

import { selectParam } from "../fields.js";
import { now } from "../live.js";
import { link, tabs } from "../parts.js";
import { linkTo, param } from "../route.js";

/** @import { Row } from "/validator/berth.js" */

const TABS = { cost: "One month", months: "Month by month", usage: "GPU use", budgets: "Budgets", bills: "Bills" };
const GROUPS = { consumer: "Consumer", resource: "Resource", reef: "Reef", owner: "Owner", kind: "Kind" };

export const bookTabs = () =>
  tabs("Views of cost", TABS, {
    month: param("month"), by: param("by"), rollup: param("rollup"), actual: param("actual"),
  });

export const thisMonth = () => new Date(now() * 1000).toISOString().slice(0, 7);

export const month = () => (/^2\d{3}-(0[1-9]|1[0-2])$/.test(param("month")) ? param("month") : thisMonth());

/** @type {(name: string, step: number) => string} */
export function monthAfter(name, step) {
  const [year, number] = name.split("-").map(Number);
  return new Date(Date.UTC(year, number - 1 + step)).toISOString().slice(0, 7);
}

/** @type {(name: string, style?: "long" | "short") => string} */
export function monthName(name, style = "long") {
  const text = new Date(`${name}-01`).toLocaleDateString("en", { month: style, year: "numeric", timeZone: "UTC" });
  return name === thisMonth() ? `${text}, so far` : text;
}

export function monthMenu(label = "Month, in UTC") {
  const names = new Set([month(), ...Array.from({ length: 36 }, (_, i) => monthAfter(thisMonth(), -i))]);
  const newestFirst = [...names].sort().reverse();
  return selectParam(label, "month", Object.fromEntries(newestFirst.map((name) => [name, monthName(name)])), month());
}

export const groupMenu = () => selectParam("By", "by", GROUPS);

export function group() {
  const [key, title] = Object.entries(GROUPS).find(([name]) => name === param("by")) ?? Object.entries(GROUPS)[0];
  return { key, title };
}

/** The request that the address asks for, but for its period. */
export const costRequest = () => ({ rollup: param("rollup") !== "", actual: param("actual") !== "" });

/** @param {Row} row */
export const nameOf = (row) => row.consumer ?? row.resource_id ?? row.reef ?? row.owner ?? row.kind ?? "";

/**
 * A row's name, which leads to its page if it has one.
 * @param {Row} row
 */
export function labelOf(row) {
  const page = row.resource_id ? "inventory" : row.reef ? "reefs" : "";
  return page && !nameOf(row).startsWith("(") ? link(linkTo(page, nameOf(row)), nameOf(row)) : nameOf(row);
}
