// The frame around the views, and the loop that draws them.

import { byId, h, render } from "/validator/dom.js";
import { closeDialog, noticeCard } from "./actions.js";
import { isSilent, listen, live, pause } from "./live.js";
import { bills } from "./pages/bills.js";
import { budgets } from "./pages/budgets.js";
import { calendar } from "./pages/calendar.js";
import { cost } from "./pages/cost.js";
import { inventory } from "./pages/inventory.js";
import { months } from "./pages/months.js";
import { place } from "./pages/place.js";
import { reef, reefs } from "./pages/reefs.js";
import { resource } from "./pages/resource.js";
import { server } from "./pages/server.js";
import { servers } from "./pages/servers.js";
import { timeline } from "./pages/timeline.js";
import { usage } from "./pages/usage.js";
import { loading } from "./parts.js";
import { answersInUse, dropUnwanted, reloadThoseDue, staleSince } from "./queries.js";
import { route } from "./route.js";
import { checkSession, session, signIn, signInForm, signOut } from "./session.js";
import { redraw, state } from "./state.js";
import { warningOf, when } from "./words.js";

/** @import { Child } from "/validator/dom.js" */

const SECTIONS = {
  servers: "Servers", place: "Book", calendar: "Calendar", timeline: "Timeline", cost: "Cost", inventory: "Inventory",
};

/** @typedef {{section: keyof SECTIONS, all: () => Child, one?: (id: string) => Child}} Page */

/** @type {Map<string, Page>} */
const PAGES = new Map(Object.entries(/** @satisfies {Record<string, Page>} */ ({
  servers: { section: "servers", all: servers, one: server },
  place: { section: "place", all: place },
  calendar: { section: "calendar", all: calendar },
  timeline: { section: "timeline", all: timeline },
  cost: { section: "cost", all: cost },
  months: { section: "cost", all: months },
  usage: { section: "cost", all: usage },
  budgets: { section: "cost", all: budgets },
  bills: { section: "cost", all: bills },
  inventory: { section: "inventory", all: inventory, one: resource },
  reefs: { section: "inventory", all: reefs, one: reef },
})));

const dialog = byId("dialog", HTMLDialogElement);
const view = byId("view", HTMLElement);

/** @param {string} [section] */
function header(section) {
  return [
    h("span", "brand", "berth"),
    state.grant && [
      h("nav", { class: "sections", "aria-label": "Sections" },
        Object.entries(SECTIONS).map(([page, title]) =>
          h("a", { href: `#${page}`, "aria-current": page === section && "page" }, title)),
        h("a", { href: "/validator/" }, "Validator")),
      h("span", { id: "who", class: "row push" },
        h("span", "soft", `${state.grant.user} (${state.grant.role})`),
        h("button", { onclick: signOut }, "Sign out")),
    ],
  ];
}

/** What must be known before anything on the page is believed. */
function troubles() {
  const at = (/** @type {number} */ ms) => when(ms / 1000);
  const isCutOff = session.isUnreachable || isSilent();
  const stale = staleSince();
  const answers = answersInUse();
  const warnings = [...(live.lab?.warnings ?? []), ...answers.flatMap((a) => a.warnings ?? [])].map(warningOf);
  const said = [...new Set([...warnings, ...answers.flatMap((a) => a.notes ?? [])])];
  return [
    isCutOff && h("p", "card error", "The server cannot be reached.",
      live.lab && ` What you see is from ${at(live.heardAt)}, and may be out of date.`, " Trying again…"),
    live.fault && h("p", "card error", `The store cannot be read, so what you see may be out of date: ${live.fault}`),
    stale && !isCutOff && h("p", "card warning", `These figures are from ${at(stale)}. Newer ones have not come yet.`),
    said.length > 0 && h("div", "card warning",
      said.slice(0, 3).map((text) => h("p", {}, h("strong", {}, "Warning: "), text)),
      said.length > 3 && h("details", {},
        h("summary", {}, `${said.length - 3} more`), said.slice(3, 200).map((text) => h("p", {}, text)))),
  ];
}

/** @type {typeof state.dialog} */
let shownDialog;
let dialogs = 0;

function drawDialog() {
  const wanted = state.dialog;
  const isNew = wanted !== shownDialog;
  shownDialog = wanted;
  if (isNew) dialogs++;
  render(dialog, wanted && h("div", { key: dialogs, class: "stack" },
    h("div", "row",
      h("h2", { id: "dialog-title" }, wanted.title),
      h("button", { class: "push", "aria-label": "Close", onclick: closeDialog }, "✕")),
    h("div", { role: "status" }, noticeCard(false)),
    wanted.draw()));
  if (!wanted) return dialog.close();
  if (!dialog.open) dialog.showModal();
  const first = dialog.querySelector("select") ?? dialog.querySelector("input") ?? dialog.querySelector("button");
  if (isNew) first?.focus();
}

function draw() {
  const { page: name, id } = route();
  const page = PAGES.get(name) ?? PAGES.get("servers");
  const hadFocus = document.activeElement !== document.body;
  if (state.grant) {
    const content = id && page?.one ? page.one(id) : page?.all();
    render(view, h("div", { key: `${state.grant.user}/${page?.section}/${id}`, class: "stack page" }, content));
  } else {
    render(view, session.isKnown ? signInForm() : loading());
  }
  drawDialog();
  render(byId("header", HTMLElement), header(page?.section));
  render(byId("trouble", HTMLElement), troubles());
  render(byId("notice", HTMLElement), !state.dialog && noticeCard(true));
  dropUnwanted();

  const title = view.querySelector("h1");
  document.title = title ? `${title.textContent} · berth` : "berth";
  // What had the focus is gone, as a released row is.
  if (hadFocus && document.activeElement === document.body) title?.focus({ preventScroll: true });
}

let isDrawDue = false;
window.addEventListener("redraw", () => {
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    draw();
  });
});

/** @param {HashChangeEvent} [event] */
function follow(event) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    history.replaceState(null, "", location.pathname);
    signIn(token);
  } else if (!event) {
    checkSession();
  } else if (event.oldURL.split("?")[0] !== event.newURL.split("?")[0]) {
    closeDialog();
    if (state.notice?.tone === "good") state.notice = undefined;
    scrollTo(0, 0);
  }
  redraw();
}

let wasDoubtful = false;
function keepUp() {
  if (document.hidden) return pause();
  if (session.isUnreachable && !session.isChecking) checkSession();
  if (!state.grant) return;
  listen();
  reloadThoseDue();
  // While all is well, the stream's beats move the page's times on.
  if (isSilent() !== wasDoubtful) redraw();
  wasDoubtful = isSilent();
}

dialog.oncancel = closeDialog;
window.addEventListener("hashchange", follow);
window.addEventListener("resize", redraw);
window.addEventListener("doubt", checkSession);
document.addEventListener("visibilitychange", () => {
  keepUp();
  if (!document.hidden) checkSession();
});
setInterval(keepUp, 1000);
follow();
