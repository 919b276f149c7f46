// What is held and reserved, a week at a time.

import { count, h } from "/validator/dom.js";
import { action, fetchFile } from "../actions.js";
import { showAllocation } from "../dialogs/allocation.js";
import { isForMe, mayReserve, obstaclesOf, reserve, showReservation } from "../dialogs/reservation.js";
import { checkParam, selectParam } from "../fields.js";
import { lanes, midnightOf } from "../lanes.js";
import { live, now } from "../live.js";
import { empty, heading, link, loading, paged, steps, tag } from "../parts.js";
import { linkTo, linkWith, param, wholeParam } from "../route.js";
import { isMine } from "../state.js";
import { HOUR, dayOf, gpusOf, when, workOf } from "../words.js";
import { queue, reservations, wouldGoTo } from "./allocations.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { Entry, Event, ServerStatus } from "/validator/berth.js" */
/** @import { Bar } from "../lanes.js" */
/** @import { Lab } from "../live.js" */

const LAST_WEEK = 52;
const shortDay = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric" });

/** A menu of the servers, with the one in the address even if it is gone. */
export function serverMenu() {
  const names = [...new Set([...(live.lab?.servers.map((s) => s.name) ?? []), param("server")])].filter(Boolean);
  return selectParam("Server", "server", { "": "All", ...Object.fromEntries(names.map((name) => [name, name])) });
}

/** @type {(e: Entry) => Bar} */
function heldBar(e) {
  const end = e.expected_end && e.expected_end > now() ? e.expected_end : undefined;
  return {
    key: e.alloc_id, from: e.t, to: end ?? Infinity, tone: end ? "note" : "open-ended",
    text: `${e.user} · ${gpusOf(e)}${end ? "" : " · end not known"}`,
    more: `held for ${workOf(e)}${end ? ` until ${when(end)}` : ""}`,
    onclick: () => showAllocation(e),
  };
}

/** @type {(r: Event) => Bar} */
const reservedBar = (r) => ({
  key: r.reservation_id ?? "", from: r.starts_at, to: r.expected_end ?? 0, tone: obstaclesOf(r) ? "warning" : "good",
  text: `${r.user} · ${gpusOf(r)}`,
  more: `reserved from ${when(r.starts_at)} to ${when(r.expected_end ?? 0)}`,
  onclick: () => showReservation(r),
});

/**
 * Reservations have lanes of their own, so that a full server cannot push them out.
 * @type {(server: ServerStatus, lab: Pick<Lab, "open" | "reservations" | "queue">, midnights: number[]) => Child}
 */
function weekOf(server, lab, midnights) {
  const [start, end] = [midnights[0], midnights[7]];
  const isHere = (/** @type {{server?: string}} */ thing) => thing.server === server.name;
  const kinds = [lab.reservations.filter(isHere).map(reservedBar), lab.open.filter(isHere).map(heldBar)]
    .map((bars) => bars.filter((bar) => bar.from < end && bar.to > start));
  const tracks = kinds.map((bars) => lanes(bars, { start, end, columns: 7 }));
  const leftOut = kinds.flat().length - tracks[0].drawn - tracks[1].drawn;
  const waiting = lab.queue.filter((w) => wouldGoTo(w, server.name)).length;
  /** @param {number} midnight */
  const day = (midnight) => {
    const name = shortDay.format(midnight * 1000);
    const from = Math.max(midnight + 9 * HOUR, Math.ceil(now() / HOUR) * HOUR);
    if (!mayReserve(server.name)) return h("span", "soft", name);
    const onclick = () => reserve({ server: server.name, start: from });
    return h("button", { onclick, "aria-label": `${name}: reserve on ${server.name}` }, name);
  };
  return h("article", { key: server.name, class: "card week" },
    h("div", "row", h("h2", {}, link(linkTo("servers", server.name), server.name)),
      h("span", "soft", server.kind === "slurm" ? "Slurm decides when jobs start" : `${server.total_gpus} GPUs`),
      waiting > 0 && tag("warning", count(waiting, "waiter"))),
    h("div", "days", midnights.slice(0, 7).map(day)),
    tracks.map(({ track }) => track),
    leftOut > 0 && h("p", "soft", `${leftOut} more do not fit here. Its page lists them.`));
}

/** @param {Lab} lab */
function weeks(lab) {
  const week = Math.min(wholeParam("week"), LAST_WEEK);
  const midnights = Array.from({ length: 8 }, (_, day) => midnightOf(now(), 7 * week + day));
  /** @param {string} [name] */
  const isChosen = (name) => !param("server") || name === param("server");
  const isAnyones = !param("mine");
  const wanted = {
    open: lab.open.filter((e) => isChosen(e.server) && (isAnyones || isMine(e))),
    reservations: lab.reservations.filter((r) => isChosen(r.server) && (isAnyones || isForMe(r))),
    queue: lab.queue.filter((w) => (!param("server") || wouldGoTo(w, param("server"))) && (isAnyones || isMine(w))),
  };
  const servers = lab.servers.filter((s) => s.total_gpus > 0 && isChosen(s.name));
  const { shown, pager } = paged(servers, { name: "page", size: 12, noun: "server" });
  return [
    steps("Weeks", `${dayOf(midnights[0])} to ${dayOf(midnights[6])}`,
      ["Earlier", week > 0 && linkWith({ week: week - 1 })],
      ["Later", week < LAST_WEEK && linkWith({ week: week + 1 })]),
    h("p", "row", tag("note", "held"), tag("open-ended", "held, end not known"), tag("good", "reserved"),
      tag("warning", "reserved, but at risk"),
      mayReserve(param("server")) && h("span", "soft", "Choose a day to reserve on it.")),
    shown.map((server) => weekOf(server, wanted, midnights)),
    pager,
    reservations(wanted.reservations, "All reservations") || empty("Nothing is reserved."),
    queue(wanted.queue),
  ];
}

function saveCalendar() {
  const request = { ics: true, days: 366, mine: Boolean(param("mine")), server: param("server") };
  fetchFile({ op: "calendar", request, name: "berth.ics" }, ({ ics }) => ics);
}

export const calendar = () => [
  heading("Calendar", serverMenu(), checkParam("Only mine", "mine"), action("Download", "as iCalendar", saveCalendar),
    mayReserve(param("server")) && action("Reserve", "GPUs", () => reserve({ server: param("server") }), "primary")),
  live.lab ? weeks(live.lab) : loading(),
];
