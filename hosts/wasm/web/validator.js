import { content, load } from "./berth.js";
import { byId, fill, h, messageOf, withHint } from "./dom.js";
import { examples } from "./examples.js";
import { dropped, open, picked } from "./files.js";

/** @import { Finding, Results } from "./berth.js" */
/** @import { Opened, Picked } from "./files.js" */

const LINE_HEIGHT = 20;
const MOST_FINDINGS = 200;

const text = byId("text", HTMLTextAreaElement);
const verdict = byId("verdict", HTMLElement);
const migrate = byId("migrate", HTMLButtonElement);
const engine = load();

/** @type {Opened[]} */
let files = [];
let current = 0;
/** @type {Results["check"] | undefined} */
let report;

/** @param {Opened} file */
const forCore = (file) => ({ path: file.path, content: file.bytes ? content(file.bytes) : file.text });
/** @param {Opened} file */
const findingsIn = (file) => report?.findings.filter((f) => f.file === file.path) ?? [];
/** @type {(n: number, noun: string) => string} */
const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** @param {unknown} error */
function complain(error) {
  verdict.className = "card error";
  fill(verdict, messageOf(error));
}

function follow() {
  byId("gutter", HTMLElement).scrollTop = text.scrollTop;
  byId("marks", HTMLElement).style.transform = `translateY(${-text.scrollTop}px)`;
}

function number() {
  fill(byId("gutter", HTMLElement), text.value.split("\n").map((_, i) => i + 1).join("\n"));
  follow();
}

/** @param {number} index */
function select(index) {
  current = index;
  text.value = files[index].text;
  number();
  draw();
}

/** @param {Finding} finding */
function goTo(finding) {
  select(Math.max(0, files.findIndex((file) => file.path === finding.file)));
  const lines = text.value.split("\n");
  const line = Math.max(0, finding.line - 1);
  const start = lines.slice(0, line).reduce((sum, one) => sum + one.length + 1, 0);
  const column = [...(lines[line] ?? "")].slice(0, Math.max(0, finding.column - 1)).join("").length;
  text.focus();
  text.setSelectionRange(start + column, start + (lines[line] ?? "").length);
  text.scrollTop = (line - 3) * LINE_HEIGHT;
}

/** @param {Finding} f */
const findingCard = (f) =>
  h("button", { className: "card finding", onclick: () => goTo(f) },
    h("span", "row", h("span", `tag ${f.severity}`, f.severity), h("span", "soft", files.length > 1 && `${f.file} `, f.line > 0 && `line ${f.line}`), h("code", "soft push", f.code)),
    h("strong", {}, f.message),
    h("span", "soft", f.hint));

function drawFile() {
  const own = findingsIn(files[current]);
  const tabs = byId("tabs", HTMLElement);
  tabs.hidden = files.length < 2;
  fill(tabs, files.map((file, i) => {
    const errors = findingsIn(file).filter((f) => f.severity === "error").length;
    return h("button", { ariaCurrent: String(i === current), onclick: () => select(i) }, file.path, " ", errors > 0 && h("span", "tag error", errors));
  }));
  fill(byId("marks", HTMLElement), own.filter((f) => f.line > 0).slice(0, MOST_FINDINGS).map((f) => {
    const mark = h("div", f.severity);
    mark.style.top = `${(f.line - 1) * LINE_HEIGHT}px`;
    return mark;
  }));
  migrate.hidden = !own.some((f) => f.code === "can_migrate");
}

function draw() {
  drawFile();
  const { kind = "", facts = [] } = report?.kinds[current] ?? {};
  const findings = report?.findings ?? [];
  fill(byId("findings", HTMLElement),
    findings.slice(0, MOST_FINDINGS).map(findingCard),
    findings.length > MOST_FINDINGS && h("p", "soft", `${findings.length - MOST_FINDINGS} more follow.`),
    facts.length > 0 && h("div", "card", h("strong", {}, "What berth reads"), h("ul", "facts", facts.map((fact) => h("li", {}, fact)))));
  verdict.className = `card ${report ? (report.ok ? "good" : "error") : ""}`;
  if (!report) return fill(verdict, "Findings appear here as you type.");
  const alone = !files[current].path.includes("/") && (kind === "record" || kind === "view");
  fill(verdict, h("strong", {}, report.ok ? "Valid" : count(findings.filter((f) => f.severity === "error").length, "error")),
    h("p", {}, files.length > 1 ? `${count(files.length, "file")}, checked together.` : `Read as a ${kind}.`, alone && " Open its data folder to check the ids that it names."));
}

async function check() {
  try {
    const rules = await engine;
    const empty = files.length === 1 && !files[0].bytes && files[0].text.trim() === "";
    const answer = empty ? undefined : await rules.call("check", { files: files.map(forCore) });
    if (answer && !answer.ok) return complain(withHint(answer.reasons[0]));
    report = answer?.result;
    draw();
  } catch (error) {
    complain(error);
  }
}

/** @param {Opened[]} opened */
function begin(opened) {
  [files, report] = [opened, undefined];
  select(0);
  check();
}

/** @param {Picked[] | Promise<Picked[]>} source */
const beginWith = (source) => Promise.resolve(source).then(open).then(begin, complain);
const clear = () => begin([{ path: "pasted", text: "" }]);

let typing = 0;
text.oninput = () => {
  files[current] = { path: files[current].path, text: text.value };
  number();
  clearTimeout(typing);
  typing = window.setTimeout(check, 120);
};
text.onscroll = follow;

migrate.onclick = async () => {
  const answer = await (await engine).call("inventory_migrate", {}, { inventory: [forCore(files[current])] });
  const change = answer.ok ? answer.result.changes[0] : undefined;
  if (!change) return complain("Mend this record's errors first; migration invents nothing.");
  files[current] = { path: change.path, text: change.content };
  select(current);
  check();
};

byId("save", HTMLElement).onclick = () => {
  const href = URL.createObjectURL(new Blob([text.value]));
  h("a", { href, download: files[current].path.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 1000);
};
byId("clear", HTMLElement).onclick = clear;

for (const name of ["files", "folder"]) {
  const input = byId(name, HTMLInputElement);
  byId(`open-${name}`, HTMLElement).onclick = () => input.click();
  input.onchange = () => input.files?.length && beginWith(picked(input.files)).then(() => (input.value = ""));
}

document.ondragover = (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  beginWith(dropped(event.dataTransfer));
};

const menu = byId("examples", HTMLSelectElement);
menu.append(...Object.keys(examples).map((name) => h("option", {}, name)));
menu.onchange = () => {
  begin(Object.entries(examples[menu.value]).map(([path, example]) => ({ path, text: example })));
  menu.value = "";
};

clear();
