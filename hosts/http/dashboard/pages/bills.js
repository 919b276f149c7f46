// A provider's bill, set against the records.

import { h, messageOf, withHint } from "/validator/dom.js";
import { content } from "/validator/berth.js";
import { Problem, ask } from "../api.js";
import { field, options } from "../fields.js";
import { copyable, empty, figures, heading, link, loading, paged, panel, section, shellLine, table } from "../parts.js";
import { amend, choice, linkTo } from "../route.js";
import { redraw, state } from "../state.js";
import { money, sentencesOf } from "../words.js";
import { bookTabs, monthName } from "./books.js";
import { resourceLink } from "./inventory.js";

/** @import { Variance } from "/validator/berth.js" */

const MOST_BYTES = 16 << 20;

const OVERLAPS = { "": "Refuse them", replace: "The later corrects", add: "Add them up" };

/**
 * A file's bytes, unpacked. It reads no more than can be sent, and leaves their encoding to the server.
 * @param {File} file
 */
async function bytesOf(file) {
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, out) {
      out.enqueue(chunk);
      size += chunk.length;
      if (size > MOST_BYTES) out.terminate();
    },
  });
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isPacked = first === 0x1f && second === 0x8b;
  const bytes = isPacked ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
  return new Uint8Array(await new Response(bytes.pipeThrough(limit)).arrayBuffer().catch(() => {
    throw new Error("it cannot be read to its end; download it again");
  }));
}

/** @param {File[]} files */
async function compare(files) {
  /** @type {typeof state.bill} */
  const bill = { files: files.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })) };
  state.bill = bill;
  redraw();
  try {
    const all = await Promise.all(bill.files.map(bytesOf));
    if (all.reduce((size, bytes) => size + bytes.length, 0) > MOST_BYTES) {
      throw new Error("that is more than 16 MiB; check it with berth cost bill");
    }
    bill.answer = await ask("cost_bill", { csv: all.map(content), ...(overlap() && { [overlap()]: true }) });
  } catch (error) {
    bill.failure = error instanceof Problem ? sentencesOf(error).join("; ") : messageOf(error);
  }
  redraw();
}

const overlap = () => choice("overlap", Object.keys(OVERLAPS));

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

/** @type {(v: Variance, names: string[]) => import("/validator/dom.js").Child} */
const variance = (v, names) => [
  h("p", {}, `${names.join(", ")}: for ${v.months.map((month) => monthName(month)).join(" and ")}.`),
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
    copyable("the command", shellLine("berth", "cost", "bill", ...names.map((name) => `./${name}`), "--save",
      ...(overlap() ? [`--${overlap()}`] : [])))),
];

function outcome() {
  if (!state.bill) return empty("Choose a bill to see what differs from your records. It is compared, and not kept.");
  const { files, answer, failure } = state.bill;
  const names = files.map((file) => file.name);
  if (failure) return h("p", { class: "card error", role: "alert" }, `${names.join(", ")}: ${failure}`);
  if (!answer) return loading();
  return [answer.warnings?.map((w) => h("p", "card warning", withHint(w))), variance(answer.result, names)];
}

export function bills() {
  /** @param {{target: HTMLInputElement}} event */
  const choose = ({ target }) => {
    if (target.files?.length) compare([...target.files]);
    target.value = ""; // or choosing the same file again would be no change
  };
  /** @param {{target: HTMLInputElement}} event */
  const settle = ({ target }) => {
    amend({ overlap: target.value });
    if (state.bill) compare(state.bill.files);
  };
  const picker = h("input", { type: "file", name: "bill", multiple: true, accept: ".csv,.gz", onchange: choose });
  const menu = h("select", { name: "overlap", value: overlap(), onchange: settle }, options(OVERLAPS));
  return [
    bookTabs(),
    heading("Check a bill", field("CSV in FOCUS, plain or gzipped", picker), field("If files overlap", menu)),
    outcome(),
  ];
}
