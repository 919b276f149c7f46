// The resources, and what their records lack.

import { count, h, textOf } from "/validator/dom.js";
import { filter, selectParam, textParam } from "../fields.js";
import { commas, empty, heading, link, loaded, paged, section, table, tabs, tag } from "../parts.js";
import { query } from "../queries.js";
import { choice, linkTo } from "../route.js";

/** @import { Gap, Resource } from "/validator/berth.js" */

/** @type {Record<string, string>} */
const TONES = { active: "good", proposed: "note", ordered: "note", retiring: "warning" };
const ORDERS = { id: "Id", kind: "Kind", status: "Status", owner: "Owner", renewal: "Next renewal", gaps: "Most gaps" };
/** @type {Record<string, (r: Resource) => string>} What is missing comes last. */
const SORT_KEYS = {
  id: (r) => r.resource_id, kind: (r) => r.kind, status: (r) => r.status, owner: (r) => r.owner ?? "\uffff",
  renewal: (r) => r.renews_on ?? "9999", gaps: (r) => String(1e6 - r.gaps),
};

export const inventoryTabs = () => tabs("Views of the inventory", { inventory: "Resources", reefs: "Reefs" });

/** @param {string} status */
export const statusTag = (status) => tag(TONES[status] ?? "", status);

/** @param {string} id */
export const resourceLink = (id) => link(linkTo("inventory", id), id);

/** @param {Gap} gap */
export const gapText = ({ kind, name, reason }) => `${kind.replaceAll("_", " ")}${name ? ` ${name}` : ""}: ${reason}`;

/** @param {Resource} r */
const cellsOf = (r) => [
  h("div", {}, resourceLink(r.resource_id), r.name !== r.resource_id && h("p", "soft", r.name)),
  r.kind,
  statusTag(r.status),
  r.owner,
  r.consumers.actual.join(", "),
  commas(r.reefs.map((id) => link(linkTo("reefs", id), id))),
  r.renews_on,
  r.gaps > 0 && tag("warning", count(r.gaps, "gap")),
];

/**
 * A resource's count of gaps is that of the list, which also has what the ledger shows.
 * @type {(listed: Resource[], gaps: Gap[]) => import("/validator/dom.js").Child}
 */
function resources(listed, gaps) {
  const gapsOf = Map.groupBy(gaps, (gap) => gap.resource_id);
  const all = listed.map((r) => ({ ...r, gaps: gapsOf.get(r.resource_id)?.length ?? 0 }));
  const { isOn, matches } = filter();
  const keyOf = SORT_KEYS[choice("sort", Object.keys(ORDERS))];
  const found = all
    .filter((r) => matches(() => `${textOf(cellsOf(r))} ${r.provider ?? ""}`))
    .sort((a, b) => keyOf(a).localeCompare(keyOf(b), "en", { numeric: true }));
  const { shown, pager } = paged(found, { name: "page", size: 50, noun: "resource" });
  const total = count(all.length, "resource");
  return [
    h("p", "soft", isOn ? `${found.length} of ${total} match.` : `${total}.`),
    shown.length === 0 ? empty("No resource matches.") : table(
      ["Resource", "Kind", "Status", "Owner", "Consumers", "Reefs", "Renews", "Gaps"],
      shown.map((r) => ({ key: r.resource_id, cells: cellsOf(r) }))),
    pager,
    toDo(gaps),
  ];
}

/** @param {Gap[]} all */
function toDo(all) {
  const { matches } = filter();
  const gaps = all.filter((gap) => matches(() => `${gap.resource_id ?? gap.server} ${gapText(gap)}`));
  const { shown, pager } = paged(gaps, { name: "rows", size: 15, noun: "gap" });
  return gaps.length > 0 && section(`What the records lack (${gaps.length})`,
    table(["Where", "What"], shown.map((gap) => ({
      key: `${gap.resource_id}/${gap.server}/${gapText(gap)}`,
      cells: [gap.resource_id ? resourceLink(gap.resource_id) : gap.server, gapText(gap)],
    }))),
    pager);
}

export function inventory() {
  const [list, lacking] = [query("inventory_list"), query("inventory_gaps")];
  return [
    inventoryTabs(),
    heading("Resources", textParam("Search", "q", { type: "search" }), selectParam("Sort by", "sort", ORDERS)),
    loaded(list, (listed) => loaded(lacking, ({ gaps }) => resources(listed, gaps))),
  ];
}
