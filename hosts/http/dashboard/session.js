// Signing in and out. All tabs share one cookie, so each tells the others when it changes.

import { h } from "/validator/dom.js";
import { asProblem, askSession } from "./api.js";
import { field } from "./fields.js";
import { forget, listen } from "./live.js";
import { dropUnwanted } from "./queries.js";
import { redraw, startAfresh, state } from "./state.js";

/** @import { Grant } from "./api.js" */

const otherTabs = new BroadcastChannel("session");

export const session = {
  /** The server has said who is signed in, or that no one is. */
  isKnown: false,
  isUnreachable: false,
  isChecking: false,
  /** What the form has to say. */
  remark: "",
};

/** An answer counts only if no later request has begun. */
let turn = 0;

/** @type {(grant: Grant | undefined, remark?: string) => void} */
function become(grant, remark = "") {
  Object.assign(session, { isKnown: true, isUnreachable: false });
  if (grant?.user !== state.grant?.user || grant?.role !== state.grant?.role) {
    // The address holds the last user's forms and filters.
    if (state.grant) history.replaceState(null, "", "#servers");
    startAfresh(grant);
    forget();
    dropUnwanted();
    if (grant) listen();
    session.remark = remark;
  }
  redraw();
}

export async function checkSession() {
  const mine = ++turn;
  session.isChecking = true;
  try {
    const grant = await askSession("GET");
    if (mine === turn) become(grant);
  } catch (error) {
    if (mine !== turn) return;
    if (asProblem(error).status === 401) {
      return become(undefined, "You were signed out, in another tab or because your token was revoked.");
    }
    session.isUnreachable = true;
    redraw();
  } finally {
    session.isChecking = false;
  }
}
otherTabs.onmessage = checkSession;

/** @param {string} token */
export async function signIn(token) {
  /** @param {string} remark */
  const refuse = async (remark) => {
    await checkSession(); // a token that fails leaves the cookie as it was
    if (state.grant) {
      state.notice = { tone: "warning", lines: [remark, `You are still signed in as ${state.grant.user}.`] };
    } else {
      Object.assign(session, { isKnown: true, remark });
    }
    redraw();
  };
  if (!/^[!-~]{1,1000}$/.test(token)) {
    return refuse("That is not a token. A token is one word that starts with berth_.");
  }
  try {
    const grant = await askSession("POST", token);
    turn++;
    become(grant);
    otherTabs.postMessage("changed");
  } catch (error) {
    const problem = asProblem(error);
    refuse(problem.status === 401 ? "That token is unknown or revoked." : `${problem.message}. Try again.`);
  }
}

/** Only the server can take the cookie away, so the page must not claim to have done so. */
export async function signOut() {
  try {
    await askSession("DELETE");
  } catch (error) {
    const problem = asProblem(error);
    if (problem.status !== 401) {
      state.notice = { tone: "error", lines: [`${problem.message}, so you are still signed in.`], retry: signOut };
      return redraw();
    }
  }
  turn++;
  become(undefined);
  otherTabs.postMessage("changed");
}

export function signInForm() {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(String(new FormData(event.target).get("token")).trim());
  };
  return h("form", { class: "card stack sign-in", onsubmit },
    h("h1", {}, "Sign in"),
    h("div", { role: "alert" }, session.remark && h("p", "card error", session.remark)),
    field("Token", h("input", { type: "password", name: "token", required: true, autocomplete: "off" })),
    h("p", "soft", "Use the link that ", h("code", {}, "berth serve"), " printed, or ask an admin to run ",
      h("code", {}, "berth token create"), "."),
    h("button", "primary", "Sign in"));
}
