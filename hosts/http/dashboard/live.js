// The store's status, kept up to date from the server's stream of events.

import { redraw } from "./state.js";

/** @import { Entry, Job, Reason, ServerStatus, Status } from "/validator/berth.js" */

/** @typedef {Omit<Status, "now" | "problems"> & {warnings: Reason[]}} Lab */

/** The server speaks every 5 seconds. */
const SILENT_MS = 12_000;

/** @type {Map<string, unknown>} */
const parts = new Map();
/** @type {EventSource | undefined} */
let source;
let openedAt = 0;
let clockAhead = 0;

export const live = {
  /** @type {Lab | undefined} */
  lab: undefined,
  /** The id of the last event, which changes whenever the status does. */
  id: "",
  heardAt: 0,
  /** Why the server cannot read its store. */
  fault: "",
};

/** Unix seconds by the server's clock, since the browser's may be wrong. */
export const now = () => Date.now() / 1000 + clockAhead;

export const isSilent = () => live.heardAt > 0 && Date.now() - live.heardAt > SILENT_MS;

/** @param {{reset?: boolean, set: Record<string, unknown>, drop?: string[]}} patch */
function apply({ reset, set, drop = [] }) {
  if (reset) parts.clear();
  for (const name of drop) parts.delete(name);
  for (const [name, part] of Object.entries(set)) parts.set(name, part);

  const order = /** @type {string[]} */ (parts.get("order"));
  const servers = /** @type {ServerStatus[]} */ (order.map((name) => parts.get(`servers/${name}`)));
  /** @param {string} list */
  const itemsOf = (list) => [...parts].flatMap(([name, part]) => (name.startsWith(`${list}/`) ? [part] : []));
  const open = /** @type {Entry[]} */ (itemsOf("open"));
  const jobs = /** @type {Job[]} */ (itemsOf("jobs"));
  open.sort((a, b) => a.t - b.t || a.alloc_id.localeCompare(b.alloc_id));
  jobs.sort((a, b) => b.since - a.since || a.job_id.localeCompare(b.job_id));
  const lists = /** @type {Lab} */ (Object.fromEntries([...parts].filter(([name]) => !name.includes("/"))));
  live.lab = { ...lists, servers, open, jobs };
}

/** @type {(name: string, hear: (event: MessageEvent<string>) => void) => void} */
function on(name, hear) {
  source?.addEventListener(name, (event) => {
    [live.heardAt, live.fault] = [Date.now(), ""];
    hear(event);
    redraw();
  });
}

function open() {
  source?.close();
  source = new EventSource(`/v1/events?since=${live.id}`);
  openedAt = Date.now();
  on("patch", (event) => {
    apply(JSON.parse(event.data));
    live.id = event.lastEventId;
  });
  on("beat", (event) => (clockAhead = JSON.parse(event.data).now - Date.now() / 1000));
  on("fault", (event) => (live.fault = JSON.parse(event.data).detail));
  source.onerror = () => window.dispatchEvent(new Event("doubt"));
}

/** Opens the stream, unless it is open and alive. */
export function listen() {
  if (!source) live.heardAt = Date.now();
  const age = Date.now() - openedAt;
  const isDead = source?.readyState === EventSource.CLOSED ? age > 2000 : isSilent() && age > SILENT_MS;
  if (!source || isDead) open();
}

/** A browser has only six connections to a host, so a hidden tab must not keep one. */
export function pause() {
  source?.close();
  source = undefined;
}

export function forget() {
  pause();
  parts.clear();
  Object.assign(live, { lab: undefined, id: "", heardAt: 0, fault: "" });
}
