// One resource: its five facets, its price, and what depends on it.

import { h } from "/validator/dom.js";
import { commas, facts, heading, link, loaded, panel, section, table, tag } from "../parts.js";
import { query } from "../queries.js";
import { linkTo } from "../route.js";
import { hours, money } from "../words.js";
import { gapText, inventoryTabs, resourceLink, statusTag } from "./inventory.js";

/** @import { Impact, Shown } from "/validator/berth.js" */

/** @typedef {{name?: string, ref?: string, gap?: string, none?: string}} Pointer */
/** @typedef {string | {name?: string, weight?: string | number, from?: string, to?: string}} Consumer */

/**
 * @typedef {object} CostLine
 * @property {string} amount
 * @property {string} currency
 * @property {string} per
 * @property {number} [months]
 * @property {string} from
 * @property {string} [to]
 * @property {string} [label]
 */

/**
 * @typedef {object} Decision
 * @property {string} [status]
 * @property {string} [by]
 * @property {string} [date]
 * @property {string} [rationale]
 * @property {string} [reason]
 * @property {(string | object)[]} [alternatives]
 */

/**
 * A record as its file has it. One of schema 0.2 has no facets.
 * @typedef {object} Stored
 * @property {string} [description]
 * @property {Decision} [decision]
 * @property {string[]} [links]
 * @property {Record<string, string> | string[]} [external_ids]
 * @property {Pointer[]} [operational_refs]
 * @property {Pointer[]} [credential_handles]
 * @property {{actual?: Consumer[]}} [consumers]
 * @property {CostLine[]} [costs]
 * @property {string[]} [depends_on]
 */

/**
 * A record with errors is shown too, and may hold anything where a list belongs.
 * @template Item
 * @param {Item[] | undefined} list
 */
const itemsOf = (list) => (Array.isArray(list) ? list.filter(Boolean) : []);

/** @param {unknown} value */
const text = (value) => (typeof value === "string" ? value : "");

const notRecorded = () => h("p", "soft", "Not recorded.");

/** @param {Pointer[] | undefined} list */
function pointers(list) {
  /** @param {Pointer} p */
  const value = (p) => {
    if (p.ref) return h("code", {}, text(p.ref));
    return [p.gap ? tag("warning", "gap") : tag("", "none"), " ", text(p.gap ?? p.none)];
  };
  return itemsOf(list).length > 0 ? facts(itemsOf(list).map((p) => [text(p.name), value(p)])) : notRecorded();
}

/**
 * A text, or an object of any fields, in words.
 * @param {unknown} value
 * @returns {string}
 */
const inWords = (value) =>
  value && typeof value === "object"
    ? Object.entries(value).map(([key, one]) => (Array.isArray(value) ? "" : `${key}: `) + inWords(one)).join(", ")
    : String(value ?? "");

/**
 * Only a web address becomes a link.
 * @param {string} address
 */
function documentLink(address) {
  const isOnTheWeb = /^https?:\/\//.test(address);
  return h("p", {}, isOnTheWeb ? h("a", { class: "link", href: address, rel: "noreferrer" }, address) : address);
}

/** @param {Consumer} consumer */
function termOf(consumer) {
  if (typeof consumer === "string") return consumer;
  const { name, weight, from, to } = consumer;
  const terms = [weight && `weight ${weight}`, from && `from ${from}`, to && `until ${to}`].filter(Boolean).join(", ");
  return `${name}${terms && ` (${terms})`}`;
}

/** @type {(shown: Shown, record: Stored) => import("/validator/dom.js").Child} */
function facets(shown, { description, decision, consumers, ...record }) {
  const actual = consumers ? itemsOf(consumers.actual).map(termOf) : shown.consumers.actual;
  const seen = shown.observed_consumers.map((o) => `${o.consumer} (${hours(o.gpu_hours)} GPU-hours)`);
  return h("div", "halves",
    panel("What it is", description ? h("p", {}, text(description)) : notRecorded(), facts([
      ["Kind", shown.kind], ["Provider", shown.provider], ["Owner", shown.owner], ["Renews", shown.renews_on],
      ["Servers", commas(shown.servers.map((name) => link(linkTo("servers", name), name)))],
      ["Reefs", commas(shown.reefs.map((id) => link(linkTo("reefs", id), id)))],
      ["Depends on", commas(itemsOf(record.depends_on).map(text).map(resourceLink))],
      ["External ids", inWords(record.external_ids)],
      ["Links", itemsOf(record.links).length > 0 && itemsOf(record.links).map(text).map(documentLink)],
      ["File", h("code", {}, shown.file)],
    ])),
    panel("Why it was bought", !decision ? notRecorded() : facts([
      ["Decision", tag(decision.status === "approved" ? "good" : "warning", text(decision.status))],
      ["By", text(decision.by)], ["On", text(decision.date)], ["Why", text(decision.rationale ?? decision.reason)],
      ["Alternatives", itemsOf(decision.alternatives).map(inWords).join("; ")],
    ])),
    panel("Who uses it", facts([
      ["Actual", actual.join(", ") || "no one is declared"],
      ["Potential", shown.consumers.potential.join(", ")],
      ["In the ledger", seen.join(", ")],
    ])),
    panel("What it costs", price(shown, record.costs)),
    panel("Where it is operated", pointers(record.operational_refs)),
    panel("Where its credentials are", pointers(record.credential_handles)));
}

/** @type {(shown: Shown, lines: CostLine[] | undefined) => import("/validator/dom.js").Child} */
function price({ cost }, lines) {
  /** @param {CostLine} l */
  const priceOf = (l) => `${money(l)} ${l.per === "once" ? `once, over ${l.months} months` : `per ${l.per}`}`;
  const soFar = cost && [...cost.totals.map(money), ...cost.unknown.map((u) => `unknown: ${u.reason}`)].join("; ");
  return facts([
    ...itemsOf(lines).map((l) => /** @type {[string, string]} */ (
      [text(l.label) || "Price", `${priceOf(l)}, from ${l.from}${l.to ? ` until ${l.to}` : ""}`])),
    ["This month so far", cost ? soFar || "nothing" : "unknown, since the inventory has errors"],
  ]);
}

/** @param {Impact} impact */
function dependants({ dependants: all, consumers, unspent }) {
  const rows = all.map((d) => ({
    key: d.resource_id,
    cells: [
      resourceLink(d.resource_id), statusTag(d.status), d.via, d.consumers.join(", "), d.unspent.map(money).join(", "),
    ],
  }));
  return [
    rows.length > 0 && table(["Resource", "Status", "Through", "Consumers", "#Not yet written off"], rows),
    h("div", "card", facts([
      ["Other resources", rows.length === 0 && "none"],
      ["Consumers in all", consumers.join(", ") || "none"],
      ["Not yet written off", unspent.map(money).join(", ") || "nothing"],
    ])),
  ];
}

/** @param {string} id */
export function resource(id) {
  const found = query("inventory_show", { resource_id: id });
  const impact = query("inventory_impact", { resource_id: id });
  const shown = found.answer?.result;
  return [
    inventoryTabs(),
    heading(shown?.name || id, shown && [h("code", {}, id), statusTag(shown.status)]),
    loaded(found, (result) => [
      facets(result, result.record ?? {}),
      result.missing.length > 0 && panel("What its record lacks",
        h("ul", "reasons", result.missing.map((gap) => h("li", {}, gapText(gap))))),
      section("What depends on it", loaded(impact, dependants)),
    ]),
  ];
}
