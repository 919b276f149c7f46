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
  /**
   * Runs an operation on a store, whose ledger it folds and, where the operation needs that, replays.
   * A refusal is an answer. Only a failure of the module rejects, and the next call then starts afresh.
   */
  decide<Op extends keyof Results>(op: Op, request: object, store: Store): Promise<Decided<Results[Op]>>;
  /** Makes one call, for an operation that reads no ledger. On a ledger's state, the answer may be only a `replay`. */
  call<Op extends keyof Results>(op: Op, request?: object, world?: World): Promise<Answer<Results[Op]>>;
  /** Feeds the next bytes of a ledger to its state, and gives the next state. */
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
  machine?: { here?: string; hostname?: string; addresses?: string[] };
  use?: Record<string, Content>;
}

/** All of allocations.jsonl, or a function that gives it in pieces. The function may be called twice. */
export type LedgerBytes = string | Uint8Array | (() => Iterable<Uint8Array> | AsyncIterable<Uint8Array>);

/** A world with its ledger as it is stored. */
export type Store = Omit<World, "ledger"> & { ledger: LedgerBytes };

export interface Writes extends Documents {
  append?: string;
  cut_tail?: boolean;
  sync_queue?: boolean;
  drop?: Damage[];
  use?: Record<string, Content>;
  keep_use_from?: string;
}

export interface Effects {
  warnings?: Reason[];
  writes?: Writes;
  replay?: LedgerState;
  recall?: { first: string; last: string };
  pending?: boolean;
  consult?: { server: string; resource_id?: string; consumer?: string };
}

export type Answer<Result> = ({ ok: true; result: Result } & Effects) | { ok: false; reasons: Reason[] };

export type Decided<Result> =
  | ({ ok: true; result: Result } & Omit<Effects, "replay">)
  | { ok: false; reasons: Reason[] };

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
