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
export interface DataFile { path: string; content: Content }
export interface LedgerState { offset: number; lines: number }

export interface Documents { servers?: Content; snapshots?: Record<string, Content>; queue?: Content; manifest?: Content }
export interface World extends Documents {
  now?: number; user?: string; nonce?: string; restricted?: boolean; one_machine?: boolean; ledger?: LedgerState; inventory?: DataFile[];
  store_now?: number; ledger_lost?: number; ledger_absent?: boolean;
}

export interface Reason { code: string; message: string; pointer?: string; line?: number; column?: number }
export interface Writes extends Documents { append?: string; cut_tail?: boolean; sync_queue?: boolean; drop?: Damage[] }
export type Answer<Result> =
  | { ok: true; result: Result; warnings?: Reason[]; writes?: Writes; replay?: LedgerState }
  | { ok: false; reasons: Reason[] };

/** The result of each operation, by its main fields. openapi.json has them all, and each request's. */
export interface Results {
  register: Server | Server[]; list: Server[]; disable: Server; enable: Server;
  probe: { line: string }; snapshot: { path: string; gpus: Reading[] };
  recommend: Recommendation; allocate: Entry; wait: Why & { entry: Entry | null; place?: number }; leave: { left: boolean };
  withdraw: { released?: string; kept?: string };
  link: Entry; release: Entry; status: Status; evidence_plan: object; reconcile: { releases: Entry[]; applied: boolean };
  environment: { script: string }; fold: LedgerState; history: { allocations: Entry[]; total: number; next: number | null };
  verify: { ok: boolean; problems: Reason[] }; repair: { drop: Damage[]; applied: boolean }; usage: Usage; cost: Cost;
  inventory_validate: Report; inventory_list: Resource[]; inventory_show: Resource & { record: object; cost: Cost | null };
  inventory_gaps: { gaps: Gap[] }; inventory_migrate: { changes: { path: string; content: string; diff: string }[]; blocked: Reason[] };
  inventory_new: DataFile; inventory_import: { files: DataFile[] }; inventory_export: { csv: string }; inventory_refs: { ref: string }[];
  check: Report & { kinds: { path: string; kind: string; facts: string[] }[] };
}

export interface Server { name: string; kind: string; status: string; gpus: { type: string; count: number; mem_gb?: number }[] }
export interface Reading { index: number; mem_used_gb: number | null; mem_total_gb: number | null; util: number | null; free: boolean | null }
export interface Damage { line: number; offset: number; length: number; why: string }
export interface Entry {
  op: string; alloc_id: string; t: number; user?: string; server?: string; pkg?: string; exp_id?: string; reason?: string;
  gpu_count?: number; gpu_type?: string | null; gpu_ids?: string[] | null; outcome?: string; evidence?: string; released_at?: number; fix?: string;
}

export interface Why { reasons: string[]; codes: string[] }
export interface Candidate extends Why {
  server: string; availability: string; free_declared: number; fit_mem_gb: number | null; gpu_ids: string[] | null; gpu_type?: string;
  sbatch?: string[]; cost_per_gpu_hour?: { amount: string; currency: string };
}
export interface Recommendation { candidates: Candidate[]; blocked: (Why & { server: string })[] }

export interface Holder { alloc_id: string; user?: string; pkg: string }
export interface Gpu { id: string; type: string; state: string; mem_used_gb?: number; util?: number; holders?: Holder[]; out_of_service?: string }
export interface ServerStatus {
  name: string; kind: string; status: string; disabled_reason?: string; snapshot_age: number | null; snapshot_fresh: boolean | null;
  gpus: Gpu[]; pools?: { type: string; total: number; held: number; idle: number | null }[]; total_gpus: number; held_gpus: number; held_by_count: number;
}
export interface Lingering extends Holder { server: string; evidence: string; fix: string }
export interface Status {
  now: number; servers: ServerStatus[]; open: Entry[]; leaks: Entry[]; idle: Lingering[]; overdue: Lingering[];
  conflicts: { message: string; fix: string }[]; strays: { server: string; gpu_id: string; evidence: string; fix: string }[];
  queue: { user: string; pkg: string; exp: string; gpu_count: number; gpu_type?: string; servers?: string[]; since: number }[];
}

export interface Usage {
  gpu_hours: number; failed_gpu_hours: number;
  rows: { day?: string; pkg?: string; user?: string; server?: string; gpu_hours: number; failed_gpu_hours: number }[];
  servers: { server: string; gpu_hours: number; booked_share: number | null }[];
}
export interface Cost {
  rows: { resource_id?: string; consumer?: string; gpu_hours: number; amount: string; currency: string }[];
  totals: { amount: string; idle: string; currency: string }[]; unknown: { resource_id?: string; server?: string; reason: string }[];
}

export interface Finding extends Required<Reason> { file: string; severity: "error" | "warning" | "note"; hint: string }
export interface Report { ok: boolean; files: number; findings: Finding[] }
export interface Resource {
  resource_id: string; name: string; kind: string; status: string; owner?: string; decision: string; reefs: string[];
  consumers: { potential: string[]; actual: string[] };
}
export interface Gap { resource_id?: string; server?: string; kind: string; name?: string; reason: string }
