import type { Damage, DataFile, LedgerState, Reason, Results } from "./results.js";

export * from "./results.js";

/** The version of the call interface that this loader speaks. */
export const VERSION: number;

/** Loads the module. The default is the berth-core.wasm beside this file. */
export function load(source?: Source): Promise<Engine>;

/** Wraps the bytes of a file, in whatever encoding, for a request. */
export function content(bytes: Uint8Array): Content;

export type Source = URL | ArrayBuffer | Uint8Array | WebAssembly.Module;

export interface Engine {
  /** Runs an operation. A refusal is an answer; only a failure of the module rejects, and the next call starts afresh. */
  call<Op extends keyof Results>(op: Op, request?: object, world?: World): Promise<Answer<Results[Op]>>;
  /** Feeds the next bytes of a ledger to its state. */
  fold(state: LedgerState | undefined, chunk: Uint8Array): Promise<LedgerState>;
  /** The interface itself: bytes in, bytes out. */
  exchange(input: Uint8Array): Promise<Uint8Array>;
}

/** A file: its text, its JSON, or its bytes. */
export type Content = string | { base64: string } | object;

export interface Documents {
  servers?: Content;
  snapshots?: Record<string, Content>;
  queue?: Content;
  manifest?: Content;
  past?: Content;
  policy?: Content;
  notices?: Content;
}

export interface World extends Documents {
  now?: number;
  user?: string;
  nonce?: string;
  restricted?: boolean;
  one_machine?: boolean;
  ledger?: LedgerState;
  inventory?: DataFile[];
  papers?: DataFile[];
  store_now?: number;
  ledger_lost?: number;
  ledger_absent?: boolean;
}

export interface Writes extends Documents {
  append?: string;
  cut_tail?: boolean;
  sync_queue?: boolean;
  drop?: Damage[];
}

export interface Effects {
  warnings?: Reason[];
  writes?: Writes;
  replay?: LedgerState;
  pending?: boolean;
  consult?: { server: string; resource_id?: string; consumer?: string };
}

export type Answer<Result> = ({ ok: true; result: Result } & Effects) | { ok: false; reasons: Reason[] };

/** A server as it is stored, by its main fields. server.schema.json has them all. */
export interface Server {
  name: string;
  kind: string;
  status: string;
  control?: { host?: string };
  tags?: string[];
  resource_id?: string;
  gpus: { type: string; count: number; mem_gb?: number }[];
}

/** What a candidate, a blocked server and a turn have in common. */
export interface Why {
  reasons: string[];
  codes: string[];
}
