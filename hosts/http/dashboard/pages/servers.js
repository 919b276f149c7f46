// The lab at a glance.

import { h, textOf } from "/validator/dom.js";
import { filter, textParam } from "../fields.js";
import { live } from "../live.js";
import { empty, figures, heading, link, loading, meter, paged, section, tag } from "../parts.js";
import { linkTo } from "../route.js";
import { isAdmin } from "../state.js";
import { allocationText, allocations, queue, waiterText } from "./allocations.js";
import { attention } from "./attention.js";
import { describer, isOut, lastHeard, shareBar, typesOf } from "./gpus.js";
import { isOwnBooking, yours } from "./yours.js";

/** @import { Child } from "/validator/dom.js" */
/** @import { ServerStatus } from "/validator/berth.js" */
/** @import { Lab } from "../live.js" */

const MOST_TILES = 32;

/** @param {ServerStatus} server */
export const pools = (server) =>
  server.pools?.map(({ type, held, total, idle }) => h("div", {},
    h("p", {}, `${type}: ${held} of ${total} booked here`, idle !== null && `, ${idle} seen idle`),
    meter(held / total)));

/** @type {(server: ServerStatus, describe: ReturnType<typeof describer>) => Child} */
function card(server, describe) {
  const seen = lastHeard(server);
  const tiles = server.gpus.slice(0, MOST_TILES).map((gpu) => {
    const { tone, word, more } = describe(server, gpu);
    return h("li", { key: gpu.id, class: `gpu ${tone}`, title: [word, more].filter(Boolean).join(": ") },
      h("span", {}, gpu.id, gpu.util !== undefined && ` · ${gpu.util}%`),
      h("strong", {}, word), h("span", {}, more), shareBar(gpu));
  });
  const summary = [
    server.kind,
    typesOf(server) || "no GPU",
    server.total_gpus > 0 && `${server.held_gpus} of ${server.total_gpus} held`,
    !server.pools && server.held_by_count > 0 && `${server.held_by_count} on GPUs not named`,
    server.disabled_reason,
  ];
  return h("article", { key: server.name, class: "card stack server" },
    h("div", {},
      h("div", "row",
        h("h3", {}, link(linkTo("servers", server.name), server.name)),
        isOut(server) && tag("error", "out of service"),
        h("span", "push", tag(seen.tone, seen.text))),
      h("p", "soft", summary.filter(Boolean).join(" · "))),
    pools(server),
    tiles.length > 0 && h("ul", "gpus", tiles),
    server.gpus.length > MOST_TILES && h("p", "soft", `Its page has all ${server.gpus.length} GPUs.`));
}

/** @param {Lab} lab */
function overview(lab) {
  const { isOn, matches } = filter();
  const describe = describer(lab);
  const found = lab.servers.filter((server) => matches(() => textOf(card(server, describe))));
  // With no filter, the user's own bookings stand at the top.
  const open = lab.open.filter((e) => (isOn ? matches(() => allocationText(e)) : !isOwnBooking(e)));
  const waiters = lab.queue.filter((w) => matches(() => waiterText(w)));
  const issues = lab.attention.filter((item) => matches(() => `${item.kind} ${item.subject} ${item.evidence}`));

  /** @param {(server: ServerStatus) => number} of */
  const sum = (of) => found.reduce((total, server) => total + of(server), 0);
  const free = sum((server) => server.gpus.filter((gpu) => describe(server, gpu).tone === "good").length);
  const { shown, pager } = paged(found, { name: "page", size: 24, noun: "server" });
  return [
    isOn && h("p", "card note", "Filtered: the figures count only what matches. ", link("#servers", "Show all")),
    figures([
      [free, "GPUs seen free"],
      [`${sum((server) => server.held_gpus)} of ${sum((server) => server.total_gpus)}`, "GPUs held"],
      [waiters.length, "waiting"],
      [issues.length, "need attention"],
    ]),
    !isOn && yours(lab),
    attention(lab, issues),
    section(`Servers (${found.length}${isOn ? ` of ${lab.servers.length}` : ""})`,
      isAdmin() && found.length > 0 && h("p", "soft", "Open a server to take it, or one of its GPUs, out of service."),
      found.length > 0 ? h("div", "cards", shown.map((server) => card(server, describe))) : empty("No server matches."),
      pager),
    queue(waiters),
    allocations(open),
  ];
}

export function servers() {
  const { lab } = live;
  const isEmpty = lab?.servers.length === 0 && lab.open.length === 0;
  return [
    heading("Servers", textParam("Filter", "q", { type: "search", placeholder: "free, stray, a100, a user…" })),
    !lab && !live.fault && loading(),
    isEmpty && empty("No server is registered yet. An admin adds one with ",
      h("code", {}, "berth register --probe"), "."),
    lab && !isEmpty && overview(lab),
  ];
}
