// One server: each of its GPUs, who is on it, and how busy it has been.

import { h } from "/validator/dom.js";
import { serviceAction } from "../dialogs/admin.js";
import { live, now } from "../live.js";
import { empty, heading, link, loaded, loading, paged, panel, section, table, tag } from "../parts.js";
import { query } from "../queries.js";
import { linkTo } from "../route.js";
import { DAY } from "../words.js";
import { allocations, queue, reservations, wouldGoTo } from "./allocations.js";
import { attention } from "./attention.js";
import { describer, isOut, lastHeard, shareBar, typesOf } from "./gpus.js";
import { pools } from "./servers.js";
import { hoursByDay, utilisationByDay } from "./usage.js";

/** @import { Gpu, ServerStatus } from "/validator/berth.js" */
/** @import { Lab } from "../live.js" */

/** @param {Gpu} gpu */
const processesOn = ({ processes = [] }) =>
  processes.length > 0 && h("div", {}, processes.map(({ user, pid, name, mem_gb: memory }) =>
    h("p", {}, [user, `pid ${pid}`, name, memory && `${memory} GB`].filter(Boolean).join(", "))));

/** @type {(lab: Lab, server: ServerStatus) => import("/validator/dom.js").Child} */
function gpuTable(lab, server) {
  const describe = describer(lab);
  const { shown, pager } = paged(server.gpus, { name: "page", size: 32, noun: "GPU" });
  const rows = shown.map((gpu) => {
    const { tone, word, more } = describe(server, gpu);
    const memory = gpu.mem_used_gb === undefined ? "unknown" : `${gpu.mem_used_gb} of ${gpu.mem_gb ?? "?"} GB`;
    return {
      key: gpu.id,
      cells: [
        h("strong", {}, `${gpu.id} (${gpu.type})`),
        h("div", {}, tag(tone, word), " ", more, shareBar(gpu), h("p", "soft", gpu.out_of_service || gpu.fault)),
        gpu.util === undefined ? "unknown" : `${gpu.util}%`,
        memory,
        processesOn(gpu),
        serviceAction({ server: server.name, gpu: gpu.id, isOut: gpu.out_of_service !== undefined }),
      ],
    };
  });
  return section("GPUs", table(["GPU", "State", "#Busy", "#Memory", "Processes", ""], rows), pager);
}

/** @param {string} name */
export function server(name) {
  const { lab } = live;
  const found = lab?.servers.find((one) => one.name === name);
  if (!lab || !found) {
    return [heading(name), lab ? empty("No server has this name. ", link("#servers", "See all")) : loading()];
  }
  const from = new Date((now() - 29 * DAY) * 1000).toISOString().slice(0, 10);
  const past = query("usage", { server: name, from, by: ["day"] });
  return [
    heading(name,
      h("a", { class: "button", href: linkTo("timeline", "", { server: name }) }, "Its timeline"),
      h("a", { class: "button", href: linkTo("calendar", "", { server: name }) }, "Its calendar"),
      serviceAction({ server: name, isOut: isOut(found) })),
    h("p", "soft", [found.kind, typesOf(found), lastHeard(found).text].filter(Boolean).join(" · ")),
    isOut(found) && h("p", "card error",
      "It is out of service", found.disabled_reason ? `: ${found.disabled_reason}` : "."),
    attention(lab, lab.attention.filter((item) => item.server === name)),
    found.pools ? panel("GPUs", pools(found)) : found.gpus.length > 0 && gpuTable(lab, found),
    allocations(lab.open.filter((e) => e.server === name)),
    queue(lab.queue.filter((w) => wouldGoTo(w, name))),
    reservations(lab.reservations.filter((r) => r.server === name), "Reservations"),
    section("The last 30 days",
      loaded(past, (usage) => h("div", "halves", hoursByDay(usage), utilisationByDay(usage)))),
  ];
}
