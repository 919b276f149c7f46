// A provider's bill, set against the records.

import { h, messageOf, withHint } from "/validator/dom.js";
import { Problem, ask } from "../api.js";
import { field } from "../fields.js";
import { copyable, empty, figures, heading, link, loading, paged, panel, section, shellLine, table } from "../parts.js";
import { linkTo } from "../route.js";
import { redraw, state } from "../state.js";
import { money, sentencesOf } from "../words.js";
import { bookTabs, monthName } from "./books.js";
import { resourceLink } from "./inventory.js";

/** @import { Variance } from "/validator/berth.js" */

const MOST_BYTES = 16 << 20;

/**
 * Reads no more of a file than can be sent.
 * @param {File} file
 */
async function textOf(file) {
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, out) {
      size += chunk.length;
      if (size > MOST_BYTES) out.terminate();
      else out.enqueue(chunk);
    },
  });
  const bytes = file.name.endsWith(".gz") ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
  const text = await new Response(bytes.pipeThrough(limit)).text().catch(() => {
    throw new Error(`${file.name} cannot be read to its end. Download it again.`);
  });
  if (size > MOST_BYTES) throw new Error("The bill is larger than 16 MiB. Check it with berth cost bill.");
  return text;
}

/** @param {File} file */
async function compare(file) {
  /** @type {typeof state.bill} */
  const bill = { name: file.name };
  state.bill = bill;
  redraw();
  try {
    bill.answer = await ask("cost_bill", { csv: [await textOf(file)] });
  } catch (error) {
    bill.failure = error instanceof Problem ? sentencesOf(error).join("; ") : messageOf(error);
  }
  redraw();
}

/** @type {(amount: string | null, of: {currency?: string}) => string} */
const priced = (amount, { currency = "" }) => (amount === null ? "unknown" : money({ amount, currency }));

/**
 * @template {string} Field
 * @param {string} title
 * @param {Record<Field, string>} columns the title of each field
 * @param {({resource_id: string, currency?: string} & Record<NoInfer<Field>, string | null>)[]} rows
 */
function amounts(title, columns, rows) {
  const fields = /** @type {Field[]} */ (Object.keys(columns));
  return rows.length > 0 && section(title,
    table(["Resource", ...fields.map((name) => `#${columns[name]}`)], rows.map((row) => ({
      key: row.resource_id + row.currency,
      cells: [resourceLink(row.resource_id), ...fields.map((name) => priced(row[name], row))],
    }))));
}

/** @param {Variance} v */
function unrecorded(v) {
  const { shown, pager } = paged(v.unrecorded, { name: "rows", size: 10, noun: "charge" });
  return shown.length > 0 && section("Spend that no record claims, largest first",
    h("ul", "card items", shown.map((u) => h("li", {}, h("div", "stack",
      h("p", {}, h("strong", {}, priced(u.billed, u)), " · ",
        [u.provider, u.service, u.name || u.external_id].filter(Boolean).join(" · ")),
      u.command && copyable("the command that starts its record", u.command))))),
    pager);
}

/** @type {(total: Variance["totals"][number]) => [string, string][]} */
const gapOf = (total) => [
  [priced(total.effective, total), "effective, which is what consumers are charged"],
  [priced(total.gap, total), "billed less effective"],
];

/** @type {(v: Variance, name: string) => import("/validator/dom.js").Child} */
const variance = (v, name) => [
  h("p", {}, `${name} bills ${v.months.map((month) => monthName(month)).join(" and ")}.`),
  figures(v.totals.flatMap((total) => [
    [priced(total.billed, total), "billed"],
    [priced(total.unrecorded, total), "of it with no record"],
    ...(Number(total.gap) === 0 ? [] : gapOf(total)),
  ])),
  amounts("Against the records", { planned: "Planned", billed: "Billed", variance: "Variance" }, v.rows),
  unrecorded(v),
  amounts("Recorded, but not on this bill", { planned: "Planned" }, v.not_billed),
  panel("Charge it to consumers",
    h("p", "soft", "Run this beside your data folder, and commit the files. ",
      link(linkTo("cost", "", { month: v.months[0], actual: "yes" }), "Cost as billed"), " then shows it."),
    copyable("the command", shellLine("berth", "cost", "bill", `./${name}`, "--save"))),
];

function outcome() {
  if (!state.bill) return empty("Choose a bill to see what differs from your records. It is compared, and not kept.");
  const { name, answer, failure } = state.bill;
  if (failure) return h("p", { class: "card error", role: "alert" }, `${name}: ${failure}`);
  if (!answer) return loading();
  return [answer.warnings?.map((w) => h("p", "card warning", withHint(w))), variance(answer.result, name)];
}

export function bills() {
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => target.files?.[0] && compare(target.files[0]);
  const picker = h("input", { type: "file", name: "bill", accept: ".csv,.gz", onchange });
  return [bookTabs(), heading("Check a bill", field("CSV in FOCUS, plain or gzipped", picker)), outcome()];
}
