// What each GPU is doing, in a word. A GPU is called free only if it was seen idle, and could be booked.

import { h } from "/validator/dom.js";
import { now } from "../live.js";
import { span, when, workOf } from "../words.js";

/** @import { Entry, Gpu, ServerStatus } from "/validator/berth.js" */
/** @import { Lab } from "../live.js" */

/** @param {ServerStatus} server */
export const isOut = (server) => server.status !== "ACTIVE";

/** @param {ServerStatus} server */
export const typesOf = ({ gpus, pools = [] }) => [...new Set([...gpus, ...pools].map((x) => x.type))].join(", ");

/** @param {ServerStatus} server */
export function lastHeard({ snapshot_at: at, snapshot_fresh: isFresh }) {
  if (!at) return { tone: "", text: "never heard" };
  return { tone: isFresh ? "" : "warning", text: now() - at < 60 ? "heard just now" : `heard ${span(now() - at)} ago` };
}

/**
 * The shares on a card as parts of its memory. There are none on one that is held whole.
 * @param {Gpu} gpu
 */
const sharesOn = ({ holders = [], mem_gb: memory }) =>
  holders.flatMap(({ user, share_gb: gb }) => (gb && memory ? { user, gb, part: gb / memory } : []));

/** @param {NonNullable<Gpu["set_aside"]>} aside */
function setAside({ reservation_id: reserved, user, until }) {
  const end = until ? `until ${when(until)}` : "until its wait ends";
  return { tone: "aside", word: reserved ? "reserved" : "held back", more: `for ${user} ${end}` };
}

/** @type {(gpu: Gpu, held: Entry[]) => string} */
function useOf(gpu, held) {
  const shares = sharesOn(gpu);
  if (shares.length > 0) return `${Number(shares.reduce((sum, { gb }) => sum + gb, 0).toFixed(1))} of ${gpu.mem_gb} GB`;
  return held.map((e) => [e.preemptible && "preemptible", e.group_id && "group", workOf(e)].filter(Boolean).join(" · "))
    .join(" + ");
}

/**
 * Gives the function that describes a lab's GPUs.
 * @param {Lab} lab
 */
export function describer(lab) {
  const open = new Map(lab.open.map((e) => [e.alloc_id, e]));
  const strays = new Map(lab.strays.map((stray) => [`${stray.server}/${stray.gpu_id}`, stray]));

  /** @type {(server: ServerStatus, gpu: Gpu) => {tone: string, word: string, more?: string}} */
  return (server, gpu) => {
    const flaw = gpu.out_of_service !== undefined ? "out of service" : gpu.fault ? "faulty" : "";
    if (gpu.holders?.length) {
      const isHeldTwice = gpu.holders.length > 1 && gpu.holders.some((holder) => !holder.share_gb);
      return {
        tone: flaw || isHeldTwice ? "error" : "note",
        word: gpu.holders.map((holder) => holder.user || holder.pkg).join(" + "),
        more: flaw || useOf(gpu, gpu.holders.flatMap((holder) => open.get(holder.alloc_id) ?? [])),
      };
    }
    if (strays.has(`${server.name}/${gpu.id}`)) {
      return { tone: "warning", word: "stray", more: flaw || gpu.processes?.find((p) => p.user)?.user };
    }
    if (flaw) return { tone: "error", word: flaw };
    if (isOut(server)) return { tone: "plain", word: "out of service" };
    if (server.invalid) return { tone: "plain", word: "not bookable" };
    if (gpu.state === "busy") return { tone: "plain", word: "in use" };
    if (gpu.set_aside) return setAside(gpu.set_aside);
    if (server.held_by_count > 0) return { tone: "plain", word: "may be held" };
    return gpu.state === "idle" ? { tone: "good", word: "free" } : { tone: "plain", word: "not held" };
  };
}

/** @param {Gpu} gpu */
export function shareBar(gpu) {
  const shares = sharesOn(gpu);
  const label = shares.map(({ user, gb }) => `${user}: ${gb} GB`).join(", ");
  return shares.length > 0 && h("div", { class: "shares", role: "img", "aria-label": label, title: label },
    shares.map(({ part }) => h("div", { style: { width: `${part * 100}%` } })));
}
