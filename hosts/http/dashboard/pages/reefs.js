// The reefs: what each operates, and what it leaves to others.

import { count, h } from "/validator/dom.js";
import { empty, heading, link, loaded, paged, section, table } from "../parts.js";
import { query } from "../queries.js";
import { linkTo } from "../route.js";
import { money } from "../words.js";
import { inventoryTabs, resourceLink } from "./inventory.js";

/** @import { Reef } from "/validator/berth.js" */

/** @param {Reef} r */
const card = (r) =>
  h("article", { key: r.reef_id, class: "card" },
    h("h2", {}, link(linkTo("reefs", r.reef_id), r.reef_id)),
    h("p", {}, r.description),
    h("p", "soft", `${count(r.resources.length, "resource")}, ${count(r.out_of_scope.length, "exclusion")}`));

export const reefs = () => [
  inventoryTabs(),
  heading("Reefs"),
  loaded(query("inventory_reefs"), (all) =>
    all.length > 0 ? h("div", "cards", all.map(card)) : empty("There is no reef view.")),
];

/** @param {Reef} r */
function members(r) {
  const { answer, problem } = query("cost", { reef: r.reef_id, by: ["resource"] });
  /** @param {string} id */
  const costOf = (id) => {
    if (!answer) return problem ? "unknown" : "…";
    const known = answer.result.rows.filter((row) => row.resource_id === id).map(money);
    const isUnknown = answer.result.unknown.some((u) => u.resource_id === id);
    return [...known, ...(isUnknown ? ["unknown"] : [])].join(" + ") || "nothing";
  };
  const { shown, pager } = paged(r.resources, { name: "page", size: 50, noun: "resource" });
  const rows = shown.map(({ resource_id: id, share }) => ({
    key: id, cells: [resourceLink(id), `${Number((Number(share) * 100).toFixed(4))}%`, costOf(id)],
  }));
  return section("Its resources", table(["Resource", "#Share", "#This month so far"], rows), pager);
}

/** @type {(r: Reef, all: Reef[]) => import("/validator/dom.js").Child} */
function exclusions(r, all) {
  /** @param {string} [see] */
  const elsewhere = (see) => (all.some((other) => other.reef_id === see) ? link(linkTo("reefs", see), see) : see);
  const rows = r.out_of_scope.map(({ what, resource_id: id, see }) => ({
    key: what, cells: [what, id && resourceLink(id), elsewhere(see)],
  }));
  return section("Out of its scope",
    rows.length > 0 ? table(["What", "Resource", "See"], rows) : empty("It excludes nothing."));
}

/** @param {string} id */
export const reef = (id) => [
  inventoryTabs(),
  heading(id),
  loaded(query("inventory_reefs"), (all) => {
    const found = all.find((one) => one.reef_id === id);
    if (!found) return empty("No reef has this id.");
    return [h("p", {}, found.description), members(found), exclusions(found, all)];
  }),
];
