// What each GPU is doing, in a word. A GPU is called free only if it was seen idle, and could be booked.

import { now } from "../live.js";
import { span, workOf } from "../words.js";

/** @import { Gpu, ServerStatus } from "/validator/berth.js" */
/** @import { Lab } from "../live.js" */

/** @param {ServerStatus} server */
export const isOut = (server) => server.status !== "ACTIVE";

/** @param {ServerStatus} server */
export const typesOf = ({ gpus, pools = [] }) => [...new Set([...gpus, ...pools].map((x) => x.type))].join(", ");

/** @param {ServerStatus} server */
export function lastSeen({ snapshot_at: at, snapshot_fresh: isFresh }) {
  if (!at) return { tone: "", text: "no snapshot" };
  return { tone: isFresh ? "" : "warning", text: now() - at < 60 ? "seen just now" : `seen ${span(now() - at)} ago` };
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
      const work = gpu.holders.map((holder) => workOf(open.get(holder.alloc_id) ?? holder)).join(" + ");
      const isHeldTwice = gpu.holders.length > 1 && gpu.holders.some((holder) => !holder.share_gb);
      return {
        tone: flaw || isHeldTwice ? "error" : "note",
        word: gpu.holders.map((holder) => holder.user || holder.pkg).join(" + "),
        more: flaw || work,
      };
    }
    if (strays.has(`${server.name}/${gpu.id}`)) {
      return { tone: "warning", word: "stray", more: flaw || gpu.processes?.find((p) => p.user)?.user };
    }
    if (flaw) return { tone: "error", word: flaw };
    if (isOut(server)) return { tone: "plain", word: "out of service" };
    if (server.invalid) return { tone: "plain", word: "not bookable" };
    if (gpu.state === "busy") return { tone: "plain", word: "in use" };
    if (server.held_by_count > 0) return { tone: "plain", word: "may be held" };
    return gpu.state === "idle" ? { tone: "good", word: "free" } : { tone: "plain", word: "not held" };
  };
}
