import { h } from "/validator/dom.js";
import { ask } from "./api.js";
import { act, empty, field, gpusOf, refresh, tag } from "./parts.js";

/** @import { Candidate } from "/validator/berth.js" */

const MOST_SHOWN = 20;

const inputs = {
  count: h("input", { name: "gpu_count", type: "number", min: "0", value: "1", required: true }),
  type: h("input", { name: "gpu_type", placeholder: "any" }),
  memory: h("input", { name: "min_mem_gb", type: "number", min: "0", step: "any", placeholder: "any" }),
  hours: h("input", { name: "min_hours", type: "number", min: "0", step: "any", placeholder: "any" }),
  tags: h("input", { name: "tags", placeholder: "none" }),
  pkg: h("input", { name: "pkg", required: true }),
  exp: h("input", { name: "exp", required: true }),
  reason: h("input", { name: "reason" }),
};

const form = h("form", { className: "card", oninput: refresh, onsubmit: (event) => event.preventDefault() }, h("h2", {}, "Where should this run?"),
  h("div", "fields", field("GPUs", inputs.count), field("GPU type", inputs.type), field("GB on each", inputs.memory), field("Hours", inputs.hours),
    field("Tags, with commas", inputs.tags), field("Package", inputs.pkg), field("Experiment", inputs.exp), field("Reason", inputs.reason)));

const requirement = () => ({
  gpu_count: Number(inputs.count.value || 1),
  gpu_type: inputs.type.value.trim(),
  min_mem_gb: Number(inputs.memory.value),
  min_hours: Number(inputs.hours.value),
  tags: inputs.tags.value.split(",").map((one) => one.trim()).filter(Boolean),
});

/** @type {(server: string, event: MouseEvent) => void} */
function allocate(server, event) {
  const secondOfDoubleClick = event.detail > 1;
  if (secondOfDoubleClick || !form.reportValidity()) return;
  const request = { ...requirement(), server, pkg: inputs.pkg.value, exp: inputs.exp.value, reason: inputs.reason.value };
  act(ask("allocate", request), (e) => `Booked ${gpusOf(e)} on ${e.server} as ${e.alloc_id}.`);
}

/** @param {string} word */
const quoted = (word) => (/^[\w=:,.+/@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @type {(c: Candidate, rank: number, mayBook: boolean) => HTMLElement} */
const candidateCard = (c, rank, mayBook) =>
  h("div", "card candidate",
    h("div", "row", h("strong", {}, `${rank}. ${c.server}`), tag(c.availability === "confirmed-free" ? "good" : c.availability === "busy-now" ? "warning" : "", c.availability),
      h("span", "soft", [c.gpu_type, c.gpu_ids && `GPU ${c.gpu_ids.join(", ")}`, c.fit_mem_gb && `${c.fit_mem_gb} GB`,
        c.cost_per_gpu_hour && `${c.cost_per_gpu_hour.amount} ${c.cost_per_gpu_hour.currency} a GPU-hour`].filter(Boolean).join(" · ")),
      mayBook && h("button", { className: rank === 1 ? "primary push" : "push", onclick: (event) => allocate(c.server, event) }, "Allocate")),
    h("ul", "soft", c.reasons.map((reason) => h("li", {}, reason))),
    c.sbatch && h("p", {}, h("code", {}, `sbatch ${c.sbatch.map(quoted).join(" ")}`)));

/** @param {unknown[]} all */
const rest = (all) => all.length > MOST_SHOWN && h("p", "soft", `and ${all.length - MOST_SHOWN} more`);

/** @type {import("./parts.js").Page} */
export const place = {
  every: 3,
  controls: form,
  async draw(grant) {
    const { candidates, blocked } = (await ask("recommend", requirement())).result;
    return [
      h("div", "stack", candidates.slice(0, MOST_SHOWN).map((c, i) => candidateCard(c, i + 1, ["user", "admin"].includes(grant.role))), rest(candidates)),
      candidates.length === 0 && empty("No server can take this now."),
      blocked.length > 0 && [h("h2", {}, "Blocked"),
        h("div", "card stack", blocked.slice(0, MOST_SHOWN).map((b) => h("div", {}, h("strong", {}, b.server), " ", h("span", "soft", b.reasons.join("; ")))), rest(blocked))],
    ];
  },
};
