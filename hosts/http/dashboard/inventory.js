import { h } from "/validator/dom.js";
import { Problem, ask } from "./api.js";
import { empty, figures, table, tag } from "./parts.js";

/** @import { Resource } from "/validator/berth.js" */

/** @param {Resource} r */
const resourceRow = (r) => [
  h("div", {}, h("strong", {}, r.name), h("div", "soft", h("code", {}, r.resource_id))),
  r.kind,
  tag(r.status === "active" ? "note" : "", r.status),
  tag(r.decision === "approved" ? "good" : r.decision === "gap" ? "warning" : "", r.decision),
  r.owner,
  r.reefs.join(", "),
  [...r.consumers.actual, ...r.consumers.potential.map((name) => `${name} (potential)`)].join(", "),
];

/** @type {import("./parts.js").Page} */
export const inventory = {
  every: 60,
  async draw() {
    try {
      const [{ result: resources }, { result: { gaps } }, { result: { findings } }] = await Promise.all([ask("inventory_list"), ask("inventory_gaps"), ask("inventory_validate")]);
      return [
        figures([[resources.length, "resources"], [gaps.length, "gaps"], [findings.length, "findings"]]),
        findings.length > 0 && [h("h2", {}, "Findings"), table(["", "Where", "What"], findings.map((f) => [tag(f.severity, f.severity), h("code", {}, `${f.file}:${f.line}`), f.message]))],
        h("h2", {}, "Resources"),
        table(["Resource", "Kind", "Status", "Decision", "Owner", "Reefs", "Consumers"], resources.map(resourceRow)),
        gaps.length > 0 && [h("h2", {}, "Gaps"), table(["Of", "Missing", "Why"],
          gaps.map((gap) => [h("code", {}, gap.resource_id ?? gap.server), `${gap.kind.replaceAll("_", " ")} ${gap.name ?? ""}`, gap.reason]))],
      ];
    } catch (error) {
      if (!(error instanceof Problem && error.codes.includes("no_inventory"))) throw error;
      return [empty("This server has no inventory. Start it with ", h("code", {}, "--data DIR"), ".")];
    }
  },
};
