// Making a reservation, claiming it, and giving it up.

import { h } from "/validator/dom.js";
import { act, action, gone, openDialog, openForm } from "../actions.js";
import { NOT_BLANK, field, listIn, options, timeInput } from "../fields.js";
import { live, now } from "../live.js";
import { facts } from "../parts.js";
import { isMine, mayBook, mayTouch } from "../state.js";
import { HOUR, placeOf, when, workOf } from "../words.js";
import { allocate } from "./allocation.js";

/** @import { Event, ServerStatus } from "/validator/berth.js" */

/**
 * @typedef {object} Draft What is known before the form opens.
 * @property {string} [server]
 * @property {number} [start]
 * @property {{pkg?: string, exp?: string, gpu_count?: number, nodes?: number, for?: number}} [wish] And maybe more.
 */

/** @param {ServerStatus} server */
const takesReservations = (server) => server.kind !== "slurm" && server.status === "ACTIVE";

/**
 * Whether the user could reserve on a server, or with no name on any.
 * @param {string} name
 */
export const mayReserve = (name) =>
  mayBook() && live.lab?.servers.some((server) => (!name || server.name === name) && takesReservations(server));

/** @param {Draft} draft */
export function reserve({ server = "", start, wish = {} }) {
  const names = live.lab?.servers.filter(takesReservations).map((s) => [s.name, s.name]) ?? [];
  const number = { type: "number", required: true, min: 1, max: 10_000 };
  const hours = wish.for ? wish.for / HOUR : 8;
  const fields = () =>
    h("div", "fields",
      field("Server", h("select", { name: "server", value: server },
        h("option", { value: "" }, "Whichever is free"), options(Object.fromEntries(names)))),
      field("How many servers", h("input", { name: "nodes", ...number, value: String(wish.nodes || 1) })),
      field("GPUs on each", h("input", { name: "gpus", ...number, value: String(wish.gpu_count || 1) })),
      field("Shared with, by user name", h("input", { name: "with", placeholder: "no one" })),
      field("From, or empty for the soonest", timeInput("at", start)),
      field("Hours", h("input", { name: "hours", ...number, min: 0.1, step: "any", value: String(hours) })),
      field("Project", h("input", { name: "pkg", value: wish.pkg, ...NOT_BLANK })),
      field("Experiment", h("input", { name: "exp", value: wish.exp, ...NOT_BLANK })));
  openForm("Reserve GPUs", "Reserve", fields, (form) => act({
    op: "reserve", doing: "Reserving",
    request: {
      ...wish, share_gb: 0, server: form("server"), nodes: Number(form("nodes")), gpu_count: Number(form("gpus")),
      with: listIn(form("with")), pkg: form("pkg"), exp: form("exp"),
      at: form("at") ? new Date(form("at")).toISOString() : "next", for: Number(form("hours")) * HOUR,
    },
    done: (e) => `Reserved ${placeOf(e)} from ${when(e.starts_at ?? 0)}. Claim it then.`,
  }));
}

/**
 * A reservation as it is now, unless it has gone.
 * @param {Event} reservation
 */
const current = (reservation) => live.lab?.reservations.find((r) => r.reservation_id === reservation.reservation_id);

/** @param {Event} r */
export const obstaclesOf = (r) => (r.at_risk ?? []).join("; ");

/** @param {Event} r */
export const claimableUntil = (r) => when(r.claim_by ?? r.expected_end ?? 0);

/** @param {Event} r */
export const isForMe = (r) => [r.user, ...(r.with ?? [])].some((user) => isMine({ user }));

/** @param {Event} r */
function giveUp(r) {
  const fields = () => current(r) && [
    h("p", "soft", `Others can then have ${r.group_id ? "its GPUs on all its servers" : placeOf(r)}.`),
    !isMine(r) && field(`Why you end what ${r.user} reserved`, h("input", { name: "reason", ...NOT_BLANK })),
  ];
  openForm(`Give up ${workOf(r)}`, "Give up", fields, (form) => act({
    op: "unreserve", doing: "Giving it up", done: () => `Gave up the reservation for ${workOf(r)}.`,
    request: { reservation_id: r.group_id ?? r.reservation_id, reason: form("reason"), force: !isMine(r) },
  }));
}

/** @param {Event} r */
function claimPart(r) {
  const fields = () => current(r) && h("div", "fields",
    field("GPUs", h("input", { name: "gpus", type: "number", required: true, min: 1, max: r.gpu_count, value: "1" })),
    field("Or a share of one, in GB", h("input", { name: "share", type: "number", min: 0, step: "any" })),
    field("Experiment", h("input", { name: "exp", value: r.exp_id, ...NOT_BLANK })));
  openForm(`Claim part of ${placeOf(r)}`, "Claim", fields, (form) => allocate({
    reservation_id: r.reservation_id, pkg: r.pkg, exp: form("exp"),
    gpu_count: Number(form("gpus")), share_gb: Number(form("share")),
  }));
}

/** @param {Event} r */
export function changesToReservation(r) {
  const claim = () => allocate({ reservation_id: r.group_id ?? r.reservation_id, pkg: r.pkg, exp: r.exp_id });
  const mayDraw = mayBook() && isForMe(r) && r.starts_at <= now();
  return [
    mayDraw && [action("Claim", workOf(r), claim, "primary"), action("Claim part", workOf(r), () => claimPart(r))],
    mayTouch(r) && action("Give up", workOf(r), () => giveUp(r)),
  ];
}

/** @param {Event} reservation */
export const showReservation = (reservation) =>
  openDialog(`Reservation for ${workOf(reservation)}`, () => {
    const r = current(reservation);
    if (!r) return gone();
    return [
      facts([
        ["Who", [r.user, r.with && `, with ${r.with.join(", ")}`]],
        ["Where", [placeOf(r), r.group_id && ", as one part of several"]],
        ["When", `${when(r.starts_at)} to ${when(r.expected_end ?? 0)}`],
        ["Claim by", claimableUntil(r)],
        ["At risk", obstaclesOf(r)],
        ["Id", h("code", {}, r.reservation_id)],
      ]),
      h("div", "row", changesToReservation(r)),
    ];
  });
