// How each budget stands.

import { h } from "/validator/dom.js";
import { copyable, heading, loaded, meter, panel, tag } from "../parts.js";
import { query } from "../queries.js";
import { hours, money } from "../words.js";
import { bookTabs, month, monthMenu, monthName } from "./books.js";

/** @import { Budget } from "/validator/berth.js" */

const EXAMPLE = `[{"consumer": "vision", "per": "month", "amount": "500", "currency": "EUR"}]`;

/** @param {Budget} b */
function card(b) {
  const tone = b.spent ? "error" : b.warning || b.missing ? "warning" : "good";
  const unit = b.unit.replace("gpu", "GPU");
  const lasts = b.missing ? "Whether it lasts is not known." : `At this pace it lasts the ${b.per}.`;
  const outlook = b.runs_out ? `At this pace it runs out on ${b.runs_out}.` : lasts;
  const uncounted = [
    ...(b.uncounted ?? []).map(money),
    ...(b.unpriced_gpu_hours ? [`${hours(b.unpriced_gpu_hours)} GPU-hours with no price`] : []),
  ];
  return h("article", "card stack",
    h("div", "row",
      h("h2", {}, b.consumer), h("span", "soft", b.period),
      h("span", "push", tag(tone, b.spent ? "spent" : `${Math.floor(b.share * 100)}% used`))),
    meter(b.share, tone),
    h("p", {}, h("strong", {}, b.used), ` of ${b.limit} ${unit}, which leaves ${b.left}.`),
    !b.spent && h("p", "soft", outlook),
    uncounted.length > 0 && h("p", "soft", `Not counted: ${uncounted.join(", ")}.`),
    b.missing?.map((why) => h("p", "soft", `Missing: ${why}.`)));
}

const none = () =>
  panel("There is no budget yet",
    h("p", "soft", "Write them in the data folder, as ", h("code", {}, "budgets.json"), ":"),
    copyable("the example", EXAMPLE));

export const budgets = () => [
  bookTabs(),
  heading(`Budgets in ${monthName(month())}`, monthMenu()),
  loaded(query("budget", { month: month() }), ({ budgets: all }) =>
    all.length > 0 ? h("div", "cards", all.map(card)) : none()),
];
