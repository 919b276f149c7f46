// What is held and reserved, a week at a time.

import { download, h } from "/validator/dom.js";
import { act, action } from "../actions.js";
import { showAllocation } from "../dialogs/allocation.js";
import { changesToReservation, claimableUntil, obstaclesOf, reserve, showReservation } from "../dialogs/reservation.js";
import { checkParam, selectParam } from "../fields.js";
import { lanes } from "../lanes.js";
import { live, now } from "../live.js";
import { empty, heading, link, loading, paged, section, steps, table, tag } from "../parts.js";
import { linkTo, linkWith, param, wholeParam } from "../route.js";
import { isMine, mayBook } from "../state.js";
import { HOUR, dayOf, gpusOf, when, workOf } from "../words.js";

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

/**
 * The eight midnights around a week's days, in the browser's zone.
 * @param {number} week
 */
function midnightsOf(week) {
  const today = new Date(now() * 1000);
  return Array.from({ length: 8 }, (_, i) =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() + 7 * week + i).getTime() / 1000);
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

/** @type {(server: ServerStatus, bars: Bar[], midnights: number[]) => Child} */
function weekOf(server, bars, midnights) {
  const [start, end] = [midnights[0], midnights[7]];
  const within = bars.filter((bar) => bar.from < end && bar.to > start);
  const { track, drawn } = lanes(within, start, end);
  /** @param {number} midnight */
  const day = (midnight) => {
    const name = shortDay.format(midnight * 1000);
    const from = Math.max(midnight + 9 * HOUR, Math.ceil(now() / HOUR) * HOUR);
    if (!mayBook() || server.kind === "slurm") return h("span", "soft", name);
    const onclick = () => reserve({ server: server.name, start: from });
    return h("button", { onclick, "aria-label": `${name}: reserve on ${server.name}` }, name);
  };
  return h("article", { key: server.name, class: "card week" },
    h("div", "row", h("h2", {}, link(linkTo("servers", server.name), server.name)),
      h("span", "soft", server.kind === "slurm" ? "Slurm decides when jobs start" : `${server.total_gpus} GPUs`)),
    h("div", "days", midnights.slice(0, 7).map(day)),
    track,
    drawn < within.length && h("p", "soft", `${within.length - drawn} more do not fit here. Its page lists them.`));
}

/** @param {Event[]} reservations */
function reservationTable(reservations) {
  const { shown, pager } = paged(reservations, { name: "rows", size: 25, noun: "reservation" });
  const rows = shown.map((r) => ({
    key: r.reservation_id ?? "",
    cells: [
      h("div", {}, h("strong", {}, workOf(r)),
        obstaclesOf(r) && h("p", {}, tag("warning", "at risk"), " ", obstaclesOf(r))),
      r.user, `${gpusOf(r)} on ${r.server}`, when(r.starts_at), when(r.expected_end ?? 0), claimableUntil(r),
      h("div", "row", changesToReservation(r)),
    ],
  }));
  const titles = ["Work", "User", "GPUs", "From", "To", "Claim by", ""];
  return section("All reservations", rows.length > 0 ? table(titles, rows) : empty("Nothing is reserved."), pager);
}

/** @param {Lab} lab */
function weeks(lab) {
  const week = Math.min(wholeParam("week"), LAST_WEEK);
  const midnights = midnightsOf(week);
  /** @param {string} [name] */
  const isChosen = (name) => !param("server") || name === param("server");
  /** @param {{user?: string, server?: string}} thing */
  const isWanted = (thing) => isChosen(thing.server) && (!param("mine") || isMine(thing));
  const [open, reservations] = [lab.open.filter(isWanted), lab.reservations.filter(isWanted)];
  const servers = lab.servers.filter((s) => s.total_gpus > 0 && isChosen(s.name));
  const { shown, pager } = paged(servers, { name: "page", size: 12, noun: "server" });
  /** @param {string} name */
  const barsOn = (name) => [
    ...open.filter((e) => e.server === name).map(heldBar),
    ...reservations.filter((r) => r.server === name).map(reservedBar),
  ];
  return [
    steps("Weeks", `${dayOf(midnights[0])} to ${dayOf(midnights[6])}`,
      ["Earlier", week > 0 && linkWith({ week: week - 1 })],
      ["Later", week < LAST_WEEK && linkWith({ week: week + 1 })]),
    h("p", "row", tag("note", "held"), tag("open-ended", "held, end not known"), tag("good", "reserved"),
      tag("warning", "reserved, but at risk"), mayBook() && h("span", "soft", "Choose a day to reserve on it.")),
    shown.map((server) => weekOf(server, barsOn(server.name), midnights)),
    pager,
    reservationTable(reservations),
  ];
}

const saveCalendar = () =>
  act({
    op: "calendar", doing: "Making the file",
    request: { ics: true, days: 366, mine: Boolean(param("mine")), server: param("server") },
    done: ({ ics = "" }) => {
      download("berth.ics", ics);
      return "Downloaded berth.ics.";
    },
  });

export const calendar = () => [
  heading("Calendar", serverMenu(), checkParam("Only mine", "mine"), action("Download", "as iCalendar", saveCalendar),
    mayBook() && action("Reserve", "GPUs", () => reserve({ server: param("server") }), "primary")),
  live.lab ? weeks(live.lab) : loading(),
];
