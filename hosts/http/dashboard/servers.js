import { h, withHint } from "/validator/dom.js";
import { ask } from "./api.js";
import { act, bars, empty, field, figures, gpusOf, refresh, span, table, tag } from "./parts.js";

/** @import { Entry, Gpu, ServerStatus, Status } from "/validator/berth.js" */
/** @import { Grant } from "./api.js" */

const MOST_GPUS = 64;
const filter = h("input", { type: "search", placeholder: "Filter by server, GPU, user or package", ariaLabel: "Filter", size: 38, oninput: refresh });

/** @param {object} item */
function wanted(item) {
  /** @type {(value: unknown) => boolean} */
  const has = (value) => (value && typeof value === "object" ? Object.values(value).some(has) : String(value).toLowerCase().includes(filter.value.trim().toLowerCase()));
  return has(item);
}

/** @param {Gpu} gpu */
function gpuTile({ id, type, state, util, mem_used_gb: used, holders = [], out_of_service: out, fault, processes = [] }) {
  const held = holders.map((holder) => holder.user || holder.pkg).join(" + ");
  const [tone, text] =
    out !== undefined ? ["error", "out of service"]
    : fault !== undefined ? ["error", "faulty"]
    : holders.length > 0 ? [holders.length > 1 ? "error" : "note", held]
    : state === "busy" ? ["warning", "stray"]
    : state === "idle" ? ["good", "free"]
    : ["plain", "not held"];
  const running = processes.map((p) => [p.user, `pid ${p.pid}`, p.name].filter(Boolean).join(", "));
  const title = [`GPU ${id}, ${type}`, ...holders.map((x) => `${x.user ?? ""} ${x.pkg} ${x.alloc_id}`), out, fault, used !== undefined && `${used} GB used`, ...running];
  return h("div", { className: `gpu ${tone}`, title: title.filter(Boolean).join("\n") }, h("span", {}, id, util !== undefined && ` · ${util}%`), h("strong", {}, text));
}

/** @param {ServerStatus} s */
function serverCard(s) {
  const age = s.snapshot_age === null ? "no snapshot" : s.snapshot_age < 60 && s.snapshot_fresh ? "seen just now" : `seen ${span(s.snapshot_age)} ago`;
  const types = [...new Set([...s.gpus, ...(s.pools ?? [])].map((x) => x.type))].join(", ");
  return h("div", "card server",
    h("div", "row", h("strong", {}, s.name), s.status !== "ACTIVE" && tag("error", "disabled"), h("span", "push", tag(s.snapshot_fresh === false ? "warning" : "", age))),
    h("p", "soft", [s.kind, types || "no GPU", s.total_gpus > 0 && `${s.held_gpus} of ${s.total_gpus} held`, s.disabled_reason].filter(Boolean).join(" · ")),
    s.pools && bars(s.pools.map((p) => ({ name: p.type, share: p.held / p.total, text: `${p.held} held${p.idle === null ? "" : `, ${p.idle} idle`}` }))),
    h("div", "gpus", s.gpus.slice(0, MOST_GPUS).map(gpuTile)),
    s.gpus.length > MOST_GPUS && h("p", "soft", `and ${s.gpus.length - MOST_GPUS} more`),
    !s.pools && s.held_by_count > 0 && h("p", "soft", `${s.held_by_count} held by count, on GPUs not named`));
}

/** @type {(entry: Entry, grant: Grant) => void} */
function confirmRelease(entry, grant) {
  const force = Boolean(entry.user) && entry.user !== grant.user;
  const outcome = h("select", {}, ["COMPLETED", "RUN_FAILED", "RUN_HALTED", "SKIPPED", "ENDED"].map((word) => h("option", {}, word)));
  const reason = h("input", { required: force });
  const dialog = h("dialog", { className: "card", onclose: () => dialog.remove() });
  const form = h("form", "stack", h("h2", {}, `Release ${gpusOf(entry)} on ${entry.server}?`),
    h("p", "soft", `This does not stop ${entry.pkg}/${entry.exp_id}. Release only once it is over.`),
    field("Outcome", outcome), field(force ? `Why you release what ${entry.user} holds` : "Reason", reason),
    h("div", "row", h("button", { type: "button", className: "push", onclick: () => dialog.close() }, "Cancel"), h("button", "primary", "Release")));
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    act(ask("release", { alloc: entry.alloc_id, outcome: outcome.value, reason: reason.value, force }), (e) => `Released ${e.alloc_id}: ${e.outcome}.`);
  };
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {Status} status */
function attention({ conflicts, leaks, strays, intrusions, idle, overdue }) {
  /** @type {(kind: string, x: {alloc_id: string, user?: string, server?: string, evidence?: string, fix?: string}) => string[]} */
  const held = (kind, x) => [kind, `${x.alloc_id}${x.user ? ` of ${x.user}` : ""} on ${x.server}: ${x.evidence}`, x.fix ?? ""];
  return [
    ...conflicts.map((c) => ["conflict", c.message, c.fix]),
    ...leaks.map((x) => held("leak", x)),
    ...strays.map((s) => ["stray", s.processes?.length ? `held by no one on ${s.server}, ${s.evidence}` : `GPU ${s.gpu_id} of ${s.server} is held by no one, but ${s.evidence}`, s.fix]),
    ...intrusions.map((x) => held("intrusion", x)),
    ...idle.map((x) => held("idle", x)),
    ...overdue.map((x) => held("overdue", x)),
  ];
}

/** @type {(rows: string[][]) => HTMLElement} */
const attentionList = (rows) =>
  h("div", "card stack", rows.map(([kind, text, fix]) => h("div", {}, tag(kind === "leak" || kind === "conflict" ? "error" : "warning", kind), " ", text, fix && h("p", "soft", h("code", {}, fix)))));

/** @type {import("./parts.js").Page} */
export const servers = {
  every: 3,
  controls: h("div", "row", filter),
  async draw(grant) {
    const { result: status, warnings = [] } = await ask("status");
    if (status.servers.length + status.open.length === 0) return [empty("No server is registered yet. An admin adds one with ", h("code", {}, "berth register --probe"), ".")];
    const [shown, open, problems] = [status.servers.filter(wanted), status.open.filter(wanted), attention(status).filter(wanted)];
    const total = (/** @type {"held_gpus" | "total_gpus"} */ key) => shown.reduce((sum, s) => sum + s[key], 0);
    const mayRelease = (/** @type {Entry} */ e) => grant.role === "admin" || (grant.role === "user" && e.user === grant.user);
    // A long list of problems would push the servers off the screen.
    const urgent = problems.length <= 4;
    const problemSection = problems.length > 0 ? [h("h2", {}, "Needs attention"), attentionList(problems)] : [];
    return [
      figures([[`${total("held_gpus")} of ${total("total_gpus")}`, "GPUs held"], [open.length, "open allocations"], [status.queue.length, "waiting"], [problems.length, "need attention"]]),
      warnings.map((warning) => h("p", "card warning", withHint(warning))),
      urgent && problemSection,
      h("h2", {}, `Servers (${shown.length})`),
      h("div", "cards", shown.map(serverCard)),
      !urgent && problemSection,
      status.queue.length > 0 && [h("h2", {}, "Queue"), table(["#", "User", "Work", "Wants", "On", "Waiting"],
        status.queue.map((w, i) => [i + 1, w.user, `${w.pkg}/${w.exp}`, `${w.gpu_count} × ${w.gpu_type ?? "any"}`, w.servers?.join(", ") ?? "any", span(status.now - w.since)]))],
      open.length > 0 && [h("h2", {}, "Open allocations"), table(["Allocation", "Server", "GPUs", "User", "Work", "Reason", "For", ""],
        open.map((e) => [h("code", {}, e.alloc_id), e.server, gpusOf(e), e.user, `${e.pkg}/${e.exp_id}`, e.reason, span(status.now - e.t),
          mayRelease(e) && h("button", { className: "release", onclick: () => confirmRelease(e, grant) }, "Release")]))],
    ];
  },
};
