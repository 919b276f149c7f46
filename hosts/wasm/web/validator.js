import { content, load } from "./berth.js";
import { byId, count, download, h, messageOf, render, withHint } from "./dom.js";
import { reveal, show, text } from "./editor.js";
import { examples } from "./examples.js";
import { dropped, open, picked } from "./files.js";
import { zip } from "./zip.js";

/** @import { Checked, Finding } from "./berth.js" */
/** @import { Opened, Picked } from "./files.js" */

const MOST_FINDINGS = 200;
/** The path of a text that has no name. What it is goes by its content alone. */
const PASTED = "pasted";
/** @type {Record<string, string>} */
const KINDS = {
  record: "a record", view: "a reef view", server: "a server", capture: "a capture", ledger: "a ledger",
  sacct: "the output of sacct", paper: "budgets, rates, a saved bill or a closed month",
};

const engine = load();
const menu = byId("examples", HTMLSelectElement);

/** @type {Opened[]} */
let files = [{ path: PASTED, text: "" }];
/** @type {Picked[]} The other files of their data folder, which are not checked. */
let rest = [];
let current = 0;
/** The files are the user's own, and not an example as it came. */
let isOwn = false;
/** @type {{files: Opened[], rest: Picked[]}[]} What the user had before each replacement. */
const replaced = [];
/** @type {Checked | undefined} */
let report;
let complaint = "";

/** @param {Opened} file */
const forCore = (file) => ({ path: file.path, content: file.bytes ? content(file.bytes) : file.text });
/** @param {Opened} file */
const findingsIn = (file) => report?.findings.filter((f) => f.file === file.path) ?? [];
const isEmpty = () => files.length === 1 && !files[0].bytes && files[0].text.trim() === "";
const isFolder = () => files.length + rest.length > 1;

const toMigrate = () => files.filter((file) => findingsIn(file).some((f) => f.code === "can_migrate"));

/** @param {unknown} error */
function complain(error) {
  complaint = messageOf(error);
  draw();
}

/** @param {number} index */
function select(index) {
  current = index;
  draw();
}

/** @param {Finding} f */
function findingCard(f) {
  const goTo = () => {
    select(Math.max(0, files.findIndex((file) => file.path === f.file)));
    reveal(f);
  };
  return h("button", { class: "card finding", onclick: goTo },
    h("span", "row",
      h("span", `tag ${f.severity}`, f.severity),
      h("span", "soft", files.length > 1 && `${f.file} `, f.line > 0 && `line ${f.line}`),
      h("code", "soft push", f.code)),
    h("strong", {}, f.message),
    h("span", "soft", f.hint));
}

/** @type {(file: Opened, index: number) => import("./dom.js").Child} */
function tab(file, index) {
  const errors = findingsIn(file).filter((f) => f.severity === "error").length;
  return h("button", { key: file.path, "aria-current": index === current, onclick: () => select(index) },
    file.path, " ", errors > 0 && h("span", "tag error", errors));
}

/** @param {Checked} checked */
function verdictOn({ ok, findings, kinds }) {
  const among = (/** @type {string} */ severity) => findings.filter((f) => f.severity === severity).length;
  const { kind } = kinds[current];
  const namesOthers = files.length === 1 && ["record", "view", "server"].includes(kind);
  return [
    h("strong", {},
      ok ? "Valid" : count(among("error"), "error"),
      among("warning") > 0 && `, with ${count(among("warning"), "warning")}`),
    h("p", {},
      files.length > 1 ? `${count(files.length, "file")}, checked together.` : `Read as ${KINDS[kind]}.`,
      namesOthers && " The ids that it names are checked only when you open it with its data folder."),
  ];
}

function draw() {
  const findings = report?.findings ?? [];
  const facts = report?.kinds[current].facts ?? [];
  show(files[current].text, findingsIn(files[current]).slice(0, MOST_FINDINGS));

  const verdict = byId("verdict", HTMLElement);
  verdict.className = `card ${complaint || report?.ok === false ? "error" : report ? "good" : ""}`;
  render(verdict, complaint || (report ? verdictOn(report) : "Findings appear here as you type."));
  render(byId("findings", HTMLElement),
    findings.slice(0, MOST_FINDINGS).map(findingCard),
    findings.length > MOST_FINDINGS && h("p", "soft", `${findings.length - MOST_FINDINGS} more follow.`),
    facts.length > 0 && h("div", "card",
      h("strong", {}, "What berth reads"), h("ul", "facts", facts.map((fact) => h("li", {}, fact)))));

  byId("tabs", HTMLElement).hidden = files.length < 2;
  render(byId("tabs", HTMLElement), files.map(tab));
  byId("undo", HTMLElement).hidden = replaced.length === 0;
  byId("migrate", HTMLElement).hidden = toMigrate().length === 0;
  render(byId("save", HTMLElement), isFolder() ? `Download all ${files.length + rest.length} files` : "Download");
}

async function check() {
  const checked = files;
  try {
    const rules = await engine;
    const answer = isEmpty() ? undefined : await rules.call("check", { files: checked.map(forCore) });
    if (checked !== files) return;
    report = answer?.ok ? answer.result : undefined;
    complain(answer && !answer.ok ? withHint(answer.reasons[0]) : "");
  } catch (error) {
    complain(error);
  }
}

/** @type {(next: Opened[], isNextOwn: boolean, nextRest?: Picked[]) => Promise<void>} */
function begin(next, isNextOwn, nextRest = []) {
  current = next.length === files.length ? current : 0;
  [files, rest, isOwn, report, complaint] = [next, nextRest, isNextOwn, undefined, ""];
  if (isOwn) menu.value = "";
  draw();
  return check();
}

/** @type {typeof begin} */
function replace(next, isNextOwn, nextRest) {
  if (isOwn && !isEmpty()) replaced.push({ files, rest });
  return begin(next, isNextOwn, nextRest);
}

/** @param {Picked[] | Promise<Picked[]>} source */
const replaceWith = (source) =>
  Promise.resolve(source).then(open).then((opened) => replace(opened.files, true, opened.rest), complain);

let isAllSelected = false;
let typing = 0;
text.onbeforeinput = () => {
  isAllSelected = text.selectionEnd - text.selectionStart === text.value.length;
};
text.oninput = () => {
  // What takes the place of a whole file has nothing to do with its name.
  const path = !isFolder() && isAllSelected ? PASTED : files[current].path;
  files = files.with(current, { path, text: text.value });
  [isOwn, menu.value] = [true, ""];
  show(text.value, []);
  clearTimeout(typing);
  typing = window.setTimeout(check, 120);
};

byId("migrate", HTMLElement).onclick = async () => {
  const answer = await (await engine).call("inventory_migrate", {}, { inventory: toMigrate().map(forCore) });
  const changes = answer.ok ? answer.result.changes : [];
  if (changes.length === 0) return complain("Mend the errors first; migration invents nothing.");
  const migrated = new Map(changes.map((change) => [change.path, { path: change.path, text: change.content }]));
  await replace(files.map((file) => migrated.get(file.path) ?? file), true, rest);
  text.focus();
};

byId("save", HTMLElement).onclick = async () => {
  /** @param {Opened} file */
  const contentOf = (file) => new Blob([file.bytes ?? file.text]);
  if (isFolder()) {
    return download("data.zip", await zip([
      ...files.map((file) => ({ path: file.path, content: contentOf(file) })),
      ...rest.map(({ path, file }) => ({ path, content: file })),
    ]));
  }
  await check();
  const [file] = files;
  const name = file.path === PASTED ? report?.kinds[0].name : file.path.split("/").pop();
  if (name) download(name, contentOf(file));
};

byId("clear", HTMLElement).onclick = () => replace([{ path: PASTED, text: "" }], true);
byId("undo", HTMLElement).onclick = () => {
  const earlier = replaced.pop() ?? { files, rest };
  begin(earlier.files, true, earlier.rest);
  text.focus();
};

for (const name of ["files", "folder"]) {
  const input = byId(name, HTMLInputElement);
  byId(`open-${name}`, HTMLElement).onclick = () => input.click();
  input.onchange = () => input.files?.length && replaceWith(picked(input.files)).then(() => (input.value = ""));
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
  replaceWith(dropped(event.dataTransfer));
};

menu.append(...Object.keys(examples).map((name) => new Option(name)));
menu.onchange = () => {
  const example = examples[menu.value];
  if (!example) return;
  const texts = typeof example === "string" ? { [PASTED]: example } : example;
  replace(Object.entries(texts).map(([path, one]) => ({ path, text: one })), false);
};

// Only a berth server has the page below this path, and a dashboard above it.
byId("dashboard", HTMLElement).hidden = !location.pathname.endsWith("/validator/");
check();
