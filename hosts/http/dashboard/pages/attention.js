// What someone should look at, each with the button that mends it.

import { h } from "/validator/dom.js";
import { action } from "../actions.js";
import { serviceAction, strayAction } from "../dialogs/admin.js";
import { changesTo, showAllocation } from "../dialogs/allocation.js";
import { changesToReservation, claimableUntil } from "../dialogs/reservation.js";
import { paged, section, tag } from "../parts.js";
import { workOf } from "../words.js";

/** @import { Attention } from "/validator/berth.js" */
/** @import { Child } from "/validator/dom.js" */
/** @import { Lab } from "../live.js" */

const GRAVE = ["store", "conflict", "leak", "faulty"];

/** @type {Record<string, string>} */
const LABELS = {
  reservation_blocked: "at risk", over_share: "over its share", changed: "cards changed", silent: "not heard",
  stalled: "queue stalled",
};

/** @type {(lab: Lab, item: Attention) => Lab["reservations"][number] | undefined} */
const reservationOf = (lab, item) => lab.reservations.find((r) => r.reservation_id === item.reservation_id);

/** @type {(lab: Lab, item: Attention) => Child} */
function actionsFor(lab, item) {
  const { kind, server = "", gpu_ids: gpus, alloc_ids: ids } = item;
  const gpu = gpus?.[0];
  const allocation = lab.open.find((e) => e.alloc_id === ids?.[0]);
  const reservation = reservationOf(lab, item);
  switch (kind) {
    case "leak":
    case "idle":
    case "overdue":
      return allocation && changesTo(allocation);
    case "intrusion":
    case "over_share":
      return allocation && action("Details", workOf(allocation), () => showAllocation(allocation));
    case "faulty":
      return serviceAction({ server, gpu, isOut: false });
    case "stray":
      return strayAction(item);
    case "reservation_blocked":
      return reservation && changesToReservation(reservation);
    default:
      return undefined;
  }
}

/** @type {(lab: Lab, item: Attention) => Child} */
function row(lab, item) {
  const label = LABELS[item.kind] ?? item.kind;
  const reservation = reservationOf(lab, item);
  return h("li", { key: [item.kind, item.subject, item.gpu_ids].join() },
    h("p", {},
      tag(GRAVE.includes(item.kind) ? "error" : "warning", label),
      " ",
      `${item.subject}: ${item.evidence ?? item.remedy}`,
      reservation && `. It can be claimed until ${claimableUntil(reservation)}.`),
    h("div", "row", actionsFor(lab, item)));
}

/** @type {(lab: Lab, items: Attention[]) => Child} */
export function attention(lab, items) {
  const { shown, pager } = paged(items, { name: "issues", size: 5, noun: "issue" });
  return items.length > 0 && section("Needs attention",
    h("ul", "card items attention", shown.map((item) => row(lab, item))), pager);
}
