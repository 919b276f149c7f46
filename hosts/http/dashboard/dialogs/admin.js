// Taking a server out of service, and booking a stray.

import { h } from "/validator/dom.js";
import { act, action, openForm } from "../actions.js";
import { NOT_BLANK, field } from "../fields.js";
import { live } from "../live.js";
import { isAdmin, mayTouch } from "../state.js";
import { gpusOf } from "../words.js";
import { allocate } from "./allocation.js";

/** @import { Attention } from "/validator/berth.js" */

/**
 * The button that takes a server, or one of its GPUs, out of service or puts it back.
 * @param {{server: string, gpu?: string, isOut: boolean}} what
 */
export function serviceAction({ server, gpu, isOut }) {
  const name = gpu === undefined ? server : `GPU ${gpu} of ${server}`;
  const request = { server, gpu_ids: gpu === undefined ? undefined : [gpu] };
  const putBack = () =>
    act({ op: "enable", request, doing: `Putting ${name} back`, done: () => `${name} is back in service.` });
  const fields = () => [
    h("p", "soft", "Nothing new is booked on it. Whoever holds it now keeps it."),
    field("Why, for all to see", h("input", { name: "reason" })),
  ];
  const takeOut = () => openForm(`Take ${name} out of service`, "Take out", fields, (form) => act({
    op: "disable", request: { ...request, reason: form("reason") }, doing: `Taking ${name} out`,
    done: () => `${name} is out of service.`,
  }));
  return isAdmin() && (isOut ? action("Put back", name, putBack) : action("Take out", name, takeOut));
}

/**
 * The button with which an admin books a stray for its owner, or the owner books it.
 * @param {Attention} stray
 */
export function strayAction({ server = "", gpu_ids: gpus = [], owner = "" }) {
  const name = `${gpusOf({ gpu_ids: gpus })} of ${server}`;
  const fields = () => {
    const seen = live.lab?.strays.find((stray) => stray.server === server && gpus.includes(stray.gpu_id));
    return seen && [
      h("p", "soft", seen.evidence),
      isAdmin() && field("For whom", h("input", { name: "user", value: owner, ...NOT_BLANK })),
      field("Project", h("input", { name: "pkg", ...NOT_BLANK })),
      field("Experiment", h("input", { name: "exp", value: "unbooked", ...NOT_BLANK })),
    ];
  };
  const book = () => openForm(`Book ${name}`, "Book", fields, (form) => allocate({
    server, gpu_ids: gpus, for_user: form("user"), pkg: form("pkg"), exp: form("exp"), reason: "found running",
    // The work runs already, so no waiter, reservation or limit loses by this.
    skip_queue: isAdmin(),
  }));
  if (isAdmin()) return action("Book for its owner", name, book);
  return mayTouch({ user: owner }) && action("Book it", name, book);
}
