import { byId, fill, h, messageOf } from "/validator/dom.js";
import { Problem, session } from "./api.js";
import { cost } from "./cost.js";
import { inventory } from "./inventory.js";
import { field } from "./parts.js";
import { place } from "./place.js";
import { servers } from "./servers.js";
import { timeline } from "./timeline.js";

/** @import { Grant } from "./api.js" */

/** @type {Map<string, import("./parts.js").Page>} */
const pages = new Map(Object.entries({ servers, place, timeline, cost, inventory }));
const view = byId("view", HTMLElement);
const controls = byId("controls", HTMLElement);
const nav = byId("nav", HTMLElement);

/** @type {Grant | undefined} */
let grant;
let timer = 0;
// An answer is drawn only if no later update has begun.
let turn = 0;

const pageName = () => (pages.has(location.hash.slice(1)) ? location.hash.slice(1) : "servers");

/** @param {string} text */
function trouble(text) {
  Object.assign(byId("trouble", HTMLElement), { textContent: text, hidden: !text });
}

async function update() {
  const [page, mine] = [pages.get(pageName()), ++turn];
  clearTimeout(timer);
  if (!grant || !page) return;
  try {
    const next = h("div", {}, ...(await page.draw(grant)));
    if (mine !== turn) return;
    // Leaving an unchanged page alone keeps the focus, the selection and the scroll.
    if (next.innerHTML !== view.innerHTML) fill(view, [...next.childNodes]);
    trouble("");
  } catch (error) {
    if (mine !== turn) return;
    if (error instanceof Problem && error.status === 401) return askForToken();
    if (error instanceof Problem) fill(view);
    trouble(error instanceof Problem ? error.message : "The server cannot be reached, so this page may be out of date. Trying again…");
  }
  if (!document.hidden) timer = window.setTimeout(update, page.every * 1000);
}

function showPage() {
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = String(link.hash === `#${pageName()}`);
  byId("notice", HTMLElement).hidden = true;
  fill(controls, pages.get(pageName())?.controls);
  fill(view);
  update();
}

function askForToken() {
  [grant, nav.hidden] = [undefined, true];
  turn++;
  const token = h("input", { type: "password", name: "token", required: true, autocomplete: "off" });
  const form = h("form", "card stack sign-in", h("h2", {}, "Sign in"), field("Token", token),
    h("p", "soft", "Use the link that ", h("code", {}, "berth serve"), " printed, or ask an admin to run ", h("code", {}, "berth token create"), "."),
    h("button", "primary", "Sign in"));
  form.onsubmit = (event) => {
    event.preventDefault();
    signIn(token.value.trim());
  };
  for (const part of [controls, byId("who", HTMLElement)]) fill(part);
  fill(view, form);
}

/** @param {string} [token] */
async function signIn(token) {
  try {
    grant = await session(token ? "POST" : "GET", token);
  } catch (error) {
    const refused = error instanceof Problem && error.status === 401;
    trouble(refused ? (token ? "That token is unknown or revoked." : "") : messageOf(error));
    return askForToken();
  }
  nav.hidden = false;
  fill(byId("who", HTMLElement), `${grant.user} (${grant.role})`, h("button", { onclick: () => session("DELETE").finally(askForToken) }, "Sign out"));
  showPage();
}

function route() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname);
  if (token || !grant) signIn(token ?? undefined);
  else showPage();
}

window.addEventListener("hashchange", route);
window.addEventListener("refresh", update);
document.addEventListener("visibilitychange", () => document.hidden || update());
route();
