// berth's core for Node and browsers. It depends on nothing, and gives the module no file, network or real clock.

/** @import { Answer, Content, Engine, LedgerBytes, LedgerState, Source } from "./berth.js" */

export const VERSION = 1;

/**
 * @typedef {object} Guest
 * @property {WebAssembly.Memory} memory
 * @property {() => void} _initialize
 * @property {() => number} berth_version
 * @property {(size: number) => number} berth_input
 * @property {() => number} berth_call
 * @property {() => number} berth_output
 */

const OK = 0;
const BAD_DESCRIPTOR = 8;
const NOT_IMPLEMENTED = 52;

/**
 * Starts an instance, with just enough of WASI for Go's runtime.
 * @param {WebAssembly.Module} module
 * @returns {Promise<Guest>}
 */
async function start(module) {
  /** @type {Guest} */
  let guest;
  let nanoseconds = 0n;
  const memory = () => new DataView(guest.memory.buffer);
  /** @type {(count: number, size: number) => number} */
  const none = (count, size) => {
    memory().setUint32(count, 0, true);
    memory().setUint32(size, 0, true);
    return OK;
  };
  const wasi = {
    args_sizes_get: none,
    environ_sizes_get: none,
    random_get: () => OK,
    sched_yield: () => OK,
    fd_prestat_get: () => BAD_DESCRIPTOR,
    /** @type {(id: number, precision: bigint, at: number) => number} */
    clock_time_get: (_id, _precision, at) => {
      memory().setBigUint64(at >>> 0, (nanoseconds += 1000000n), true);
      return OK;
    },
    /** @type {(subscriptions: number, events: number, count: number, at: number) => number} */
    poll_oneoff: (_subscriptions, _events, _count, at) => none(at >>> 0, at >>> 0),
    /** @param {number} status */
    proc_exit: (status) => {
      throw new Error(`the berth module stopped with status ${status}`);
    },
  };
  const imports = WebAssembly.Module.imports(module);
  const others = Object.fromEntries(imports.map(({ name }) => [name, () => NOT_IMPLEMENTED]));
  const instance = await WebAssembly.instantiate(module, { wasi_snapshot_preview1: { ...others, ...wasi } });
  guest = /** @type {Guest} */ (/** @type {unknown} */ (instance.exports));
  guest._initialize?.();
  if (guest.berth_version?.() !== VERSION) {
    throw new Error(`the module does not speak version ${VERSION} of berth's interface`);
  }
  return guest;
}

/** @param {Source} source */
async function compile(source) {
  if (source instanceof WebAssembly.Module) return source;
  if (!(source instanceof URL)) return WebAssembly.compile(/** @type {BufferSource} */ (source));
  if (source.protocol === "file:") {
    const fs = "node:fs/promises"; // in a variable, so that bundlers for browsers leave it alone
    return WebAssembly.compile(await (await import(fs)).readFile(source));
  }
  const response = await fetch(source);
  if (!response.ok) throw new Error(`${source} answered ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/**
 * @param {Uint8Array} bytes
 * @returns {Content}
 */
export function content(bytes) {
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return { base64: btoa(binary) };
}

const CHUNK_BYTES = 4 << 20;

/** @param {LedgerBytes} ledger */
async function* chunksOf(ledger) {
  const whole = typeof ledger === "string" ? new TextEncoder().encode(ledger) : ledger;
  if (!(whole instanceof Uint8Array) && typeof whole !== "function") {
    throw new TypeError('world.ledger must be the ledger\'s text or bytes; an empty ledger is ""');
  }
  for await (const piece of whole instanceof Uint8Array ? [whole] : whole()) {
    if (!(piece instanceof Uint8Array)) throw new TypeError("each piece of a ledger must be a Uint8Array");
    for (let at = 0; at < piece.length; at += CHUNK_BYTES) yield piece.subarray(at, at + CHUNK_BYTES);
  }
}

/**
 * Names the mistake of reading result.state, which would otherwise show only as a missing ledger.
 * @param {LedgerState} result
 */
const guarded = (result) =>
  Object.defineProperty(result, "state", {
    get() {
      throw new TypeError("the result of fold is itself the state, and has no field of that name");
    },
  });

/**
 * @param {Source} source
 * @returns {Promise<Engine>}
 */
export async function load(source = new URL("./berth-core.wasm", import.meta.url)) {
  const module = await compile(source);
  let ready = Promise.resolve(await start(module));

  /** @type {Engine["exchange"]} */
  async function exchange(input) {
    const used = ready;
    const guest = await used;
    if (used !== ready) return exchange(input);
    try {
      // Each step may grow the memory, which replaces its buffer.
      const into = guest.berth_input(input.length) >>> 0;
      new Uint8Array(guest.memory.buffer, into, input.length).set(input);
      const size = guest.berth_call() >>> 0;
      const from = guest.berth_output() >>> 0;
      return new Uint8Array(guest.memory.buffer, from, size).slice();
    } catch (trap) {
      ready = start(module);
      throw trap;
    }
  }

  /** @type {(call: {op: string, request?: object, world?: object}, raw?: Uint8Array) => Promise<Answer<never>>} */
  async function send(call, raw) {
    const head = new TextEncoder().encode(JSON.stringify({ version: VERSION, ...call }));
    const input = new Uint8Array(head.length + (raw ? 1 + raw.length : 0));
    input.set(head);
    if (raw) input.set(raw, head.length + 1);
    const answer = JSON.parse(new TextDecoder().decode(await exchange(input)));
    if (call.op === "fold" && answer.ok) guarded(answer.result);
    return answer;
  }

  /** @type {Engine["fold"]} */
  async function fold(state, chunk) {
    const answer = await send({ op: "fold", request: { state } }, chunk);
    if (!answer.ok) throw new Error(answer.reasons[0].message);
    return answer.result;
  }

  /** @type {Engine["decide"]} */
  async function decide(op, request, world) {
    /** @param {LedgerState | undefined} state */
    const askFrom = async (state) => {
      for await (const chunk of chunksOf(world?.ledger)) state = await fold(state, chunk);
      if (!state?.folded) state = await fold(state, new Uint8Array());
      return send({ op, request, world: { ...world, ledger: state } });
    };
    const answer = await askFrom(undefined);
    return answer.ok && answer.replay ? askFrom(answer.replay) : answer;
  }

  return { decide, fold, exchange, call: (op, request, world) => send({ op, request, world }) };
}
