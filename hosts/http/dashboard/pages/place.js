// Where a job fits, and the button that books it.

import { byId, h } from "/validator/dom.js";
import { action } from "../actions.js";
import { allocate } from "../dialogs/allocation.js";
import { mayReserve, reserve } from "../dialogs/reservation.js";
import { NOT_BLANK, listIn, textParam } from "../fields.js";
import { empty, heading, link, loaded, paged, section, tag } from "../parts.js";
import { query } from "../queries.js";
import { linkTo, param } from "../route.js";
import { mayBook } from "../state.js";
import { HOUR, gpusOf, money, plainly, when } from "../words.js";

/** @import { Blocked, Candidate, Recommendation } from "/validator/berth.js" */

/** @type {Record<string, [tone: string, text: string]>} */
const AVAILABILITY = { "confirmed-free": ["good", "seen free"], "busy-now": ["warning", "seen busy"] };

const requirement = () => ({
  gpu_count: Number(param("gpus") || 1),
  nodes: Number(param("nodes")),
  gpu_type: param("type").trim(),
  min_mem_gb: Number(param("memory")),
  share_gb: Number(param("share")),
  min_hours: Number(param("hours")),
  for: Number(param("hours")) * HOUR,
  tags: listIn(param("tags")),
});

const wish = () => ({ ...requirement(), pkg: param("pkg").trim(), exp: param("exp").trim(), reason: param("reason") });

function form() {
  const amount = { type: "number", min: 0, step: "any" };
  return h("form", { id: "wish", class: "card fields", onsubmit: (event) => event.preventDefault() },
    textParam("GPUs", "gpus", { type: "number", min: 0, placeholder: "1" }),
    textParam("On how many servers", "nodes", { type: "number", min: 1, placeholder: "1" }),
    textParam("GPU type", "type", { placeholder: "any" }),
    textParam("GB on each", "memory", { ...amount, placeholder: "any" }),
    textParam("Share of one, in GB", "share", { ...amount, placeholder: "all of it" }),
    textParam("Hours", "hours", { ...amount, placeholder: "not known" }),
    textParam("Tags, with commas", "tags", { placeholder: "none" }),
    mayBook() && [
      textParam("Project", "pkg", NOT_BLANK),
      textParam("Experiment", "exp", NOT_BLANK),
      textParam("Why, if you like", "reason"),
    ]);
}

/** @param {number} rating */
const startDelay = (rating) => (rating ? `its start delay is rated ${rating}, where 0 is none` : "jobs start at once");

/** @param {(Candidate | Blocked) & {start_latency?: number}} server */
function reasonList({ reasons, codes, args, start_latency: latency = 0 }) {
  const sentences = reasons.map((reason, i) =>
    (codes[i] === "start_latency" ? startDelay(latency) : plainly(reason, args)));
  return h("ul", "reasons soft", sentences.map((sentence) => h("li", {}, sentence)));
}

/** @param {string} [server] */
function book(server) {
  if (byId("wish", HTMLFormElement).reportValidity()) allocate({ ...wish(), server });
}

/** @type {(c: Candidate, found: Recommendation) => import("/validator/dom.js").Child} */
function candidate(c, found) {
  const isBest = c === found.candidates[0];
  const tone = isBest && c.availability !== "busy-now" ? "primary" : undefined;
  const offer = [
    gpusOf({ ...requirement(), ...c }),
    c.fit_mem_gb && `${c.fit_mem_gb} GB`,
    c.cost_per_gpu_hour && `${money(c.cost_per_gpu_hour)} a GPU-hour`,
    c.expected_start && `expected to start ${when(c.expected_start)}`,
  ];
  return h("li", { key: c.server, class: "candidate" },
    h("div", {},
      h("div", "row",
        h("h3", {}, link(linkTo("servers", c.server), c.server)),
        tag(...(AVAILABILITY[c.availability] ?? ["", "use not known"])),
        offer.filter(Boolean).join(" · ")),
      isBest && found.why_first && h("p", {}, `First, since ${found.why_first}.`),
      reasonList(c)),
    mayBook() && !found.group && action("Allocate", `on ${c.server}`, () => book(c.server), tone));
}

/** @param {string[]} servers */
const group = (servers) =>
  h("div", "card row",
    h("p", {}, `You would get ${servers.join(" and ")}, all or nothing.`),
    mayBook() && h("span", "push", action("Allocate", "on all of them", () => book(), "primary")));

/** @param {Blocked} b */
function blocked(b) {
  const reserveThere = () => reserve({ server: requirement().nodes > 1 ? "" : b.server, wish: wish() });
  return h("li", { key: b.server },
    h("div", {},
      h("div", "row",
        h("h3", {}, link(linkTo("servers", b.server), b.server)),
        b.expected_start && tag("note", `expected free ${when(b.expected_start)}`)),
      reasonList(b)),
    mayReserve(b.server) && b.expected_start && action("Reserve", `on ${b.server}`, reserveThere));
}

/** @param {Recommendation} found */
function results(found) {
  const fitting = paged(found.candidates, { name: "page", size: 10, noun: "server" });
  const soonestFirst = found.blocked.toSorted((a, b) => (a.expected_start ?? 1e12) - (b.expected_start ?? 1e12));
  const others = paged(soonestFirst, { name: "rows", size: 10, noun: "other server" });
  return [
    found.candidates.length === 0 ? empty("No server can take this now.") : section("Where it fits, best first",
      found.group && group(found.group),
      h("ol", "card items", fitting.shown.map((c) => candidate(c, found))), fitting.pager),
    found.blocked.length > 0 && section("Where it does not",
      h("ul", "card items", others.shown.map(blocked)), others.pager),
  ];
}

export const place = () => [heading("Book GPUs"), form(), loaded(query("recommend", requirement(), 2), results)];
