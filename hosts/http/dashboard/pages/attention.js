// What someone should look at, each with the button that mends it.

import { h } from "/validator/dom.js";
import { action } from "../actions.js";
import { serviceAction, strayAction } from "../dialogs/admin.js";
import { changesTo, showAllocation } from "../dialogs/allocation.js";
import { changesToReservation } from "../dialogs/reservation.js";
import { paged, section, tag } from "../parts.js";
import { workOf } from "../words.js";

/** @import { Attention } from "/validator/berth.js" */
/** @import { Child } from "/validator/dom.js" */
/** @import { Lab } from "../live.js" */

const GRAVE = ["store", "conflict", "leak", "faulty"];

/** @type {Record<string, string>} */
const LABELS = { reservation_blocked: "at risk", over_share: "over its share" };

/** @type {(lab: Lab, item: Attention) => Child} */
function actionsFor(lab, { kind, server = "", gpu_ids: gpus, alloc_ids: ids, reservation_id: reserved }) {
  const gpu = gpus?.[0];
  const allocation = lab.open.find((e) => e.alloc_id === ids?.[0]);
  const reservation = lab.reservations.find((r) => r.reservation_id === reserved);
  const stray = lab.strays.find((s) => s.server === server && s.gpu_id === gpu);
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
      return stray && strayAction(stray);
    case "reservation_blocked":
      return reservation && changesToReservation(reservation);
    default:
      return undefined;
  }
}

/** @type {(lab: Lab, item: Attention) => Child} */
function row(lab, item) {
  const label = LABELS[item.kind] ?? item.kind;
  return h("li", { key: [item.kind, item.subject, item.gpu_ids].join() },
    h("p", {},
      tag(GRAVE.includes(item.kind) ? "error" : "warning", label),
      " ",
      `${item.subject}: ${item.evidence ?? item.remedy}`),
    h("div", "row", actionsFor(lab, item)));
}

/** @type {(lab: Lab, items: Attention[]) => Child} */
export function attention(lab, items) {
  const { shown, pager } = paged(items, { name: "issues", size: 5, noun: "issue" });
  return items.length > 0 && section("Needs attention",
    h("ul", "card items attention", shown.map((item) => row(lab, item))), pager);
}
