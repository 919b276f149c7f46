// What only an admin does to a server.

import { h } from "/validator/dom.js";
import { act, action, openForm } from "../actions.js";
import { NOT_BLANK, field } from "../fields.js";
import { live } from "../live.js";
import { isAdmin } from "../state.js";
import { allocate } from "./allocation.js";

/** @import { Stray } from "/validator/berth.js" */

/**
 * The button that takes a server, or one of its GPUs, out of service or puts it back.
 * @param {{server: string, gpu?: string, isOut: boolean}} what
 */
export function serviceAction({ server, gpu, isOut }) {
  const name = gpu === undefined ? server : `GPU ${gpu} of ${server}`;
  const request = { server, gpu_ids: gpu === undefined ? undefined : [gpu] };
  const putBack = () =>
    act({ op: "enable", request, doing: `Putting ${name} back`, done: () => `${name} is back in service.` });
  const fields = [
    h("p", "soft", "Nothing new is booked on it. Whoever holds it now keeps it."),
    field("Why, for all to see", h("input", { name: "reason" })),
  ];
  const takeOut = () => openForm(`Take ${name} out of service`, "Take out", fields, (form) => act({
    op: "disable", request: { ...request, reason: form("reason") }, doing: `Taking ${name} out`,
    done: () => `${name} is out of service.`,
  }));
  return isAdmin() && (isOut ? action("Put back", name, putBack) : action("Take out", name, takeOut));
}

/** @param {Stray} stray */
export const ownersOf = (stray) => [...new Set(stray.processes?.flatMap((p) => p.user ?? []))];

/** @param {Stray} stray */
export function strayAction(stray) {
  const name = `GPU ${stray.gpu_id} of ${stray.server}`;
  const fields = [
    h("p", "soft", stray.evidence),
    field("For whom", h("input", { name: "user", value: stray.owner ?? "", ...NOT_BLANK })),
    field("Project", h("input", { name: "pkg", ...NOT_BLANK })),
    field("Experiment", h("input", { name: "exp", value: stray.processes?.[0]?.name, ...NOT_BLANK })),
  ];
  const book = () => openForm(`Book ${name} for its owner`, "Book", fields, (form) => allocate({
    server: stray.server, gpu_ids: [stray.gpu_id], for_user: form("user"), pkg: form("pkg"), exp: form("exp"),
    reason: "found running",
    // The GPU is taken already, so no waiter loses by this.
    skip_queue: Boolean(live.lab?.queue.length),
  }, stray.server));
  return isAdmin() && action("Book for its owner", name, book);
}
