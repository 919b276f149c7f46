// Making a reservation, claiming it, and giving it up.

import { h } from "/validator/dom.js";
import { act, action, openDialog, openForm } from "../actions.js";
import { NOT_BLANK, field, localTime, options } from "../fields.js";
import { live, now } from "../live.js";
import { facts } from "../parts.js";
import { isMine, mayBook, mayTouch } from "../state.js";
import { HOUR, gpusOf, when, workOf } from "../words.js";
import { allocate } from "./allocation.js";

/** @import { Event } from "/validator/berth.js" */

/**
 * @typedef {object} Draft What is known before the form opens.
 * @property {string} [server]
 * @property {number} [start]
 * @property {{pkg?: string, exp?: string, gpu_count?: number, for?: number}} [wish] It may ask for more than these.
 */

/** @param {Draft} draft */
export function reserve({ server = "", start, wish = {} }) {
  const names = live.lab?.servers.filter((s) => s.kind !== "slurm").map((s) => [s.name, s.name]) ?? [];
  const number = { type: "number", required: true };
  const hours = wish.for ? wish.for / HOUR : 8;
  const fields = [
    h("div", "fields",
      field("Server", h("select", { name: "server", value: server },
        h("option", { value: "" }, "Whichever is free"), options(Object.fromEntries(names)))),
      field("GPUs", h("input", { name: "gpus", ...number, min: 1, value: String(wish.gpu_count || 1) })),
      field("From, or empty for the soonest",
        h("input", { name: "at", type: "datetime-local", value: start ? localTime(start) : "" })),
      field("Hours", h("input", { name: "hours", ...number, min: 0.1, step: "any", value: String(hours) })),
      field("Project", h("input", { name: "pkg", value: wish.pkg, ...NOT_BLANK })),
      field("Experiment", h("input", { name: "exp", value: wish.exp, ...NOT_BLANK }))),
  ];
  openForm("Reserve GPUs", "Reserve", fields, (form) => act({
    op: "reserve", doing: "Reserving",
    request: {
      ...wish, server: form("server"), gpu_count: Number(form("gpus")), pkg: form("pkg"), exp: form("exp"),
      at: form("at") ? new Date(form("at")).toISOString() : "next", for: Number(form("hours")) * HOUR,
    },
    done: (e) => `Reserved ${gpusOf(e)} on ${e.server} from ${when(e.starts_at ?? 0)}. Claim it then, on the calendar.`,
  }));
}

/** @param {Event} r */
export const obstaclesOf = (r) => (r.at_risk ?? []).join("; ");

/** @param {Event} r */
export const claimableUntil = (r) => when(r.claim_by ?? r.expected_end ?? 0);

/** @param {Event} r */
function giveUp(r) {
  const fields = [
    h("p", "soft", `Others can then have ${gpusOf(r)} on ${r.server} from ${when(r.starts_at)}.`),
    !isMine(r) && field(`Why you end what ${r.user} reserved`, h("input", { name: "reason", ...NOT_BLANK })),
  ];
  openForm(`Give up ${workOf(r)}`, "Give up", fields, (form) => act({
    op: "unreserve", doing: "Giving it up", done: () => `Gave up the reservation for ${workOf(r)}.`,
    request: { reservation_id: r.reservation_id, reason: form("reason"), force: !isMine(r) },
  }));
}

/** @param {Event} r */
export function changesToReservation(r) {
  const claim = () => allocate({ reservation_id: r.reservation_id, pkg: r.pkg, exp: r.exp_id }, r.server);
  const mayDraw = mayBook() && [r.user, ...(r.with ?? [])].some((user) => isMine({ user }));
  return [
    mayDraw && r.starts_at <= now() && action("Claim", workOf(r), claim, "primary"),
    mayTouch(r) && action("Give up", workOf(r), () => giveUp(r)),
  ];
}

/** @param {Event} r */
export const showReservation = (r) =>
  openDialog(`Reservation for ${workOf(r)}`, () => [
    facts([
      ["Who", [r.user, r.with && `, with ${r.with.join(", ")}`]],
      ["Where", `${gpusOf(r)} on ${r.server}`],
      ["When", `${when(r.starts_at)} to ${when(r.expected_end ?? 0)}`],
      ["Claim by", claimableUntil(r)],
      ["At risk", obstaclesOf(r)],
      ["Id", h("code", {}, r.reservation_id)],
    ]),
    h("div", "row", changesToReservation(r)),
  ]);
