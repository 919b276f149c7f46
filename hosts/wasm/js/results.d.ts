// Written by `make generate` from the types of the core. Do not edit.

import type { Content, Server } from "./berth.js";

export interface Results {
  register: Server | Server[];
  list: Server[];
  disable: Server;
  enable: Server;
  discover: Server;
  edit: Server;
  rename: Server;
  remove: Server;
  probes_due: Due;
  probe: Probe;
  snapshot: Stored;
  recommend: Recommendation;
  allocate: Entry;
  wait: Turn;
  leave: Left;
  withdraw: Withdrawn;
  check_in: CheckedIn;
  link: Entry;
  release: Entry;
  find: Entry[];
  status: Status;
  evidence_plan: Plan;
  reconcile: Reconciled;
  environment: Environment;
  job_begin: Begun;
  job_poll: Polled;
  job_end: Job;
  job_find: Job;
  job_resume: Resumed;
  stop: Job;
  revoke: Departure;
  revocations: Revocations;
  extend: Entry;
  reserve: Entry;
  unreserve: Entry;
  calendar: Calendar;
  policy_set: Policy;
  policy_show: Policy;
  simulate: Simulated;
  fold: LedgerState;
  history: History;
  verify: Verdict;
  repair: Repaired;
  usage: Usage;
  cost: Cost;
  cost_close: Closed;
  cost_reopen: Reopened;
  cost_bill: Variance;
  cost_bill_save: SavedBills;
  cost_statement: Statement;
  budget: Budgets;
  budget_set: DataFile;
  notices: Causes;
  notices_claim: Claimed;
  notices_settle: {  };
  inventory_validate: Report;
  inventory_list: Resource[];
  inventory_reefs: Reef[];
  inventory_show: Shown;
  inventory_gaps: Gaps;
  inventory_impact: Impact;
  inventory_waive: DataFile;
  inventory_migrate: Migration;
  inventory_new: DataFile;
  inventory_price: DataFile;
  inventory_import: Imported;
  inventory_export: Sheet;
  inventory_refs: Ref[];
  inventory_consult: Consulted;
  check: Checked;
}

export interface Arg {
  kind: string;
  text: string;
  seconds?: number;
}

export interface Attention {
  kind: string;
  subject: string;
  server?: string;
  gpu_ids?: string[];
  alloc_ids?: string[];
  reservation_id?: string;
  owner?: string;
  evidence?: string;
  remedy: string;
  fix?: string;
}

export interface Balance {
  month: string;
  left: string;
  projected?: boolean;
}

export interface Basis {
  resource_id: string;
  text: string;
}

export interface Begun {
  job_id: string;
  user: string;
  pkg: string;
  exp_id: string;
  state: string;
  outcome?: string;
  reason?: string;
  stopped_by?: string;
  since: number;
  ended_at?: number;
  attempts?: number;
  after?: string[];
  alloc_ids?: string[];
  server?: string;
  log?: string;
  sweep?: Sweep;
  earlier?: RunningLine[];
}

export interface BillTotal {
  currency: string;
  billed: string;
  effective: string;
  gap: string;
}

export interface BilledRow {
  resource_id: string;
  planned: string | null;
  billed: string;
  variance: string | null;
  effective: string;
  currency: string;
}

export interface BilledTotal {
  currency: string;
  billed: string;
  effective: string;
  gap: string;
  unrecorded: string;
}

export interface Blocked {
  server: string;
  reasons: string[];
  codes: string[];
  args?: Arg[];
  expected_start: number | null;
  expected_start_basis: string;
}

export interface Budget {
  name?: string;
  consumer?: string;
  consumers?: Covered[];
  server?: string;
  per?: string;
  from?: string;
  until?: string;
  period: string;
  unit: string;
  limit: string;
  used: string;
  left: string;
  share: number;
  spent: boolean;
  runs_out: string | null;
  unspent?: string;
  days_left?: number;
  burn_down?: Balance[];
  missing?: string[];
  uncounted?: Price[];
  unpriced_gpu_hours?: number;
  warning?: Reason;
}

export interface Budgets {
  ok: boolean;
  as_of: string;
  budgets: Budget[];
  uncovered?: Uncovered[];
}

export interface Calendar {
  from: number;
  to: number;
  events: Event[];
  later: number;
  ics?: string;
}

export interface Candidate {
  server: string;
  availability: string;
  start_latency: number;
  fit_mem_gb: number | null;
  free_declared: number;
  free_seen?: number;
  gpu_ids: string[] | null;
  gpu_type?: string;
  skill: string | null;
  account?: string;
  partition?: string;
  qos?: string;
  sbatch?: string[];
  cost_per_gpu_hour?: Price;
  reasons: string[];
  codes: string[];
  args?: Arg[];
  expected_start?: number;
  expected_start_basis?: string;
}

export interface Causes {
  as_of: number;
  notices: Notice[];
  unjudged: string[];
}

export interface Change {
  path: string;
  content: string;
  diff: string;
}

export interface Checked {
  ok: boolean;
  files: number;
  findings: Finding[];
  kinds: FileKind[];
}

export interface CheckedIn {
  stops: Stop[];
}

export interface Claimed {
  notices: Notice[];
  wait?: number;
}

export interface Closed {
  month: string;
  totals: Total[];
  actual?: Total[];
  bills?: BillTotal[];
  rates?: Rate[];
  unknown: Unknown[];
  file: DataFile;
}

export interface Cluster {
  server: string;
  name?: string;
  queue_only?: boolean;
  queries?: Command[][];
  output?: Content;
  unread?: string;
}

export interface Command {
  program: string;
  args: string[];
  env?: string[];
  unset?: string[];
  optional?: boolean;
}

export interface Conflict {
  server: string;
  gpu_id?: string;
  alloc_ids: string[];
  message: string;
  fix: string;
}

export interface Consulted {
  has_budget: boolean;
}

export interface Consumers {
  potential: string[];
  actual: string[];
}

export interface Cost {
  from: string;
  to: string;
  by: string[];
  rows: Row[];
  totals: Total[];
  unknown: Unknown[];
  closed?: boolean;
  closed_months?: string[];
  drift?: Drift[];
  gpu_hour_costs?: GPUHourCost[];
  cycles?: string[][];
  at_price?: string[];
  bills?: BillTotal[];
  passes_cost_on_to?: string[];
  rates?: Rate[];
  renewals?: Renewal[];
  focus?: string;
  csv?: string;
}

export interface Covered {
  name: string;
  share?: number;
  from?: string;
  until?: string;
}

export interface Damage {
  line: number;
  offset: number;
  length: number;
  why: string;
  excerpt: string;
}

export interface DataFile {
  path: string;
  content: Content;
}

export interface Departure {
  dropped_waiters: Waiter[];
  dropped_reservations: Entry[];
  still_held: Entry[];
}

export interface Dependant {
  resource_id: string;
  status: string;
  via: string;
  depth: number;
  consumers: string[];
  servers: string[];
  unspent: Price[];
}

export interface Drift {
  month: string;
  resource_id?: string;
  consumer?: string;
  reef?: string;
  owner?: string;
  provider?: string;
  kind?: string;
  currency: string;
  closed_amount: string;
  today_amount: string;
  change: string;
}

export interface Due {
  probes: Probe[];
  again: number;
}

export interface Entry {
  op: string;
  alloc_id: string;
  t: number;
  user?: string;
  reason?: string;
  request_id?: string;
  server?: string;
  pkg?: string;
  exp_id?: string;
  gpu_count?: number;
  gpu_type?: string | null;
  gpu_ids?: string[] | null;
  expected_end?: number;
  share_gb?: number;
  card_gb?: number;
  group_id?: string;
  nodes?: number;
  node_rank?: number;
  booked_by?: string;
  reservation_id?: string;
  request_hash?: string;
  vendor?: string;
  devices?: string[];
  mixed?: boolean;
  sbatch?: string[];
  request_for?: number;
  skip_queue?: boolean;
  preemptible?: boolean;
  master_addr?: string;
  master_port?: number;
  take_by?: number;
  waited?: number;
  starts_at?: number;
  at?: string;
  revision?: number;
  claim_by?: number;
  window?: boolean;
  with?: string[];
  wanted?: boolean;
  run_id?: string;
  runs_root?: string;
  job_id?: string;
  pid?: number;
  process?: Process;
  job?: string;
  wrapper?: string;
  stop_check?: string;
  vouched?: boolean;
  linked_by?: string;
  link_request_id?: string;
  line?: string;
  attempt?: number;
  failures?: number;
  outcome?: string;
  forced?: boolean;
  evidence?: string;
  again?: boolean;
  preempted_by?: string;
  still_running?: string;
  started_at?: number;
  ended_at?: number;
  runs?: Run[];
  released_at?: number;
  length?: number;
  mean_util?: number;
  peak_mem_gb?: number;
  observed_share?: number;
  local_devices?: string[];
  ssh?: string;
  fix?: string;
  preemption?: Preemption;
  parts?: Part[];
}

export interface Environment {
  script: string;
  docker: string;
  podman: string;
  ssh?: string;
}

export interface Event {
  alloc_id?: string;
  reservation_id?: string;
  group_id?: string;
  server: string;
  gpu_count: number;
  gpu_ids: string[] | null;
  share_gb?: number;
  user: string;
  pkg: string;
  exp_id: string;
  starts_at: number;
  expected_end?: number;
  claim_by?: number;
  with?: string[];
  at_risk?: string[];
  in_the_way?: Holder[];
  unusable?: string[];
  strays?: string[];
}

export interface Exclusion {
  what: string;
  resource_id?: string;
  see?: string;
}

export interface FailedProbe {
  server: string;
  error: string;
}

export interface Figures {
  jobs: number;
  unplaceable: number;
  mean_wait: number;
  p95_wait: number;
  max_wait: number;
  gpu_hours: number;
  stops?: number;
}

export interface FileKind {
  path: string;
  kind: string;
  name: string;
  facts: string[];
}

export interface Finding {
  file: string;
  line: number;
  column: number;
  pointer: string;
  severity: 'error' | 'warning' | 'note';
  code: string;
  message: string;
  hint: string;
}

export interface GPU {
  id: string;
  util: number;
  mem_gb: number;
}

export interface GPUHourCost {
  resource_id: string;
  currency: string;
  booked_gpu_hours: number;
  per_booked_gpu_hour: string;
  observed_gpu_hours: number;
  seen_idle_gpu_hours: number | null;
  seen_idle_amount: string | null;
  per_used_gpu_hour: string | null;
}

export interface GPUProcess {
  pid: number;
  name: string;
  mem_gb: number | null;
  user?: string;
  graphics?: boolean;
}

export interface Gap {
  resource_id?: string;
  server?: string;
  kind: string;
  name?: string;
  reason: string;
  file?: string;
}

export interface Gaps {
  gaps: Gap[];
}

export interface Gpu {
  id: string;
  type: string;
  uuid?: string;
  state: string;
  mem_gb?: number;
  mem_used_gb?: number;
  util?: number;
  holders?: Holder[];
  set_aside?: SetAside;
  out_of_service?: string;
  fault?: string;
  processes?: GPUProcess[];
  busy_at?: number;
}

export interface History {
  allocations: Entry[];
  total: number;
  next: number | null;
}

export interface Holder {
  alloc_id: string;
  user?: string;
  pkg: string;
  share_gb?: number;
  preemptible?: boolean;
}

export interface Impact {
  resource_id: string;
  consumers: string[];
  servers: string[];
  unspent: Price[];
  dependants: Dependant[];
}

export interface Imported {
  files: DataFile[];
  unchanged: string[];
  changes?: RecordChange[];
  total_rows?: number[];
  unknown_amount_rows?: number[];
}

export interface Intrusion {
  alloc_id: string;
  user?: string;
  pkg: string;
  share_gb?: number;
  preemptible?: boolean;
  server: string;
  gpu_id: string;
  processes: GPUProcess[];
  evidence: string;
}

export interface Job {
  job_id: string;
  user: string;
  pkg: string;
  exp_id: string;
  state: string;
  outcome?: string;
  reason?: string;
  stopped_by?: string;
  since: number;
  ended_at?: number;
  attempts?: number;
  after?: string[];
  alloc_ids?: string[];
  server?: string;
  log?: string;
  sweep?: Sweep;
}

export interface Lately {
  use?: Record<string, RecentUse>;
  waits?: Record<string, number[]>;
}

export interface LedgerJob {
  id: string;
  user: string;
  pkg?: string;
  exp?: string;
  since: number;
  at: number;
  after?: string[];
  wrappers?: Wrapper[];
  stops?: LedgerStop[];
  notifies?: boolean;
  attempts?: number;
  failures?: number;
  server?: string;
  sweep?: LedgerSweep;
  lines?: Lines;
  outcome?: string;
  reason?: string;
}

export interface LedgerRecord {
  line: number;
  id?: string;
  allocate: string;
  links?: string[];
  release?: string;
}

export interface LedgerState {
  folded?: boolean;
  offset: number;
  lines: number;
  tail?: Tail;
  open?: LedgerRecord[];
  released?: Released[];
  vacated?: Record<string, Vacancy[]>;
  reserved?: Reservation[];
  lately?: Lately;
  jobs?: LedgerJob[];
  untaken?: Untaken[];
  unfinished?: string[];
  damage?: Damage[];
  damaged_lines?: number;
  search?: Search;
  meter?: Meter;
}

export interface LedgerStop {
  by: string;
  proofs?: string[];
  vouched?: boolean;
}

export interface LedgerSweep {
  name?: string;
  contents: string;
  lines: number;
}

export interface Left {
  left: boolean;
}

export interface Limit {
  user?: string;
  pkg?: string;
  gpus: number;
}

export interface Line {
  resource_id?: string;
  gpu_type?: string;
  consumer: string;
  share: number;
  gpu_hours?: number;
  rate?: string;
  of_resource?: number;
  amount?: string;
  currency?: string;
  charged?: string;
}

export interface LineEnd {
  line: string;
  outcome: string;
}

export interface Lines {
  marks?: Content;
  completed?: number;
  skipped?: number;
  failed?: number;
  halted?: number;
}

export interface Lingering {
  alloc_id: string;
  user?: string;
  pkg: string;
  share_gb?: number;
  preemptible?: boolean;
  server: string;
  gpu_ids: string[];
  evidence: string;
  fix: string;
}

export interface Machine {
  here?: string;
  hostname?: string;
  addresses?: string[];
}

export interface Member {
  resource_id: string;
  share: string;
}

export interface Meter {
  cuts: number[];
  by_pkg?: boolean;
  by_user?: boolean;
  by_type?: boolean;
  renames?: Rename[];
  use?: Record<string, Record<string, Content>>;
  first_used?: Record<string, number>;
  servers?: string[];
  holders?: MeterHolder[];
  spans?: Tally[][];
  overflowed?: boolean;
}

export interface MeterHolder {
  pkg?: string;
  user?: string;
  gpu_type?: string;
  gpu_id?: string;
}

export interface Migration {
  changes: Change[];
  blocked: Reason[];
}

export interface Movement {
  budget: string;
  period: string;
  unit: string;
  limit: string;
  opening: string;
  charged: string;
  closing: string;
  missing?: string[];
}

export interface NotBilled {
  resource_id: string;
  planned: string | null;
  currency?: string;
}

export interface Notice {
  id: string;
  kind: string;
  user: string;
  text: string;
  ids?: string[];
}

export interface Observed {
  consumer: string;
  gpu_hours: number;
}

export interface Part {
  op: string;
  alloc_id: string;
  t: number;
  user?: string;
  reason?: string;
  request_id?: string;
  server?: string;
  pkg?: string;
  exp_id?: string;
  gpu_count?: number;
  gpu_type?: string | null;
  gpu_ids?: string[] | null;
  expected_end?: number;
  share_gb?: number;
  card_gb?: number;
  group_id?: string;
  nodes?: number;
  node_rank?: number;
  booked_by?: string;
  reservation_id?: string;
  request_hash?: string;
  vendor?: string;
  devices?: string[];
  mixed?: boolean;
  sbatch?: string[];
  request_for?: number;
  skip_queue?: boolean;
  preemptible?: boolean;
  master_addr?: string;
  master_port?: number;
  take_by?: number;
  waited?: number;
  starts_at?: number;
  at?: string;
  revision?: number;
  claim_by?: number;
  window?: boolean;
  with?: string[];
  wanted?: boolean;
  run_id?: string;
  runs_root?: string;
  job_id?: string;
  pid?: number;
  process?: Process;
  job?: string;
  wrapper?: string;
  stop_check?: string;
  vouched?: boolean;
  linked_by?: string;
  link_request_id?: string;
  outcome?: string;
  forced?: boolean;
  evidence?: string;
  again?: boolean;
  preempted_by?: string;
  still_running?: string;
  started_at?: number;
  ended_at?: number;
  runs?: Run[];
}

export interface Placement {
  row: number;
  server: string;
  gpu_ids: string[] | null;
  start: number;
  end: number;
}

export interface Plan {
  files?: RunFile[];
  clusters?: Cluster[];
  processes?: Sighting[];
  observer?: Process;
  remnants?: Remnant[];
  proofs?: Proof[];
  utc_offset?: number;
}

export interface Policy {
  order: string;
  backfill: boolean;
  max_for?: string;
  limits?: Limit[];
  first?: Precedence[];
}

export interface Polled {
  stops?: LedgerStop[];
  outcome?: string;
  ends?: LineEnd[];
  next: number;
  running?: RunningLine[];
}

export interface Pool {
  type: string | null;
  total: number;
  free: number | null;
  node_gpus?: number;
  free_on_one_node?: number;
  max_hours?: number;
  partition?: string;
}

export interface PoolStatus {
  type: string;
  total: number;
  held: number;
  idle: number | null;
}

export interface Precedence {
  user: string;
  until: string;
}

export interface Preemption {
  by?: string;
  for?: string;
  at?: number;
  gone_by?: number;
}

export interface Price {
  amount: string;
  currency: string;
}

export interface Probe {
  server: string;
  queries: Query[];
  line: string;
  has_tool?: boolean;
}

export interface Process {
  host: string;
  machine_id?: string;
  boot_id: string;
  pid_namespace: string;
  start_time: string;
}

export interface Proof {
  wrapper: string;
  proof?: string;
}

export interface Prospect {
  server: string;
  expected_start: number | null;
  expected_start_basis: string;
}

export interface Purchase {
  resource_ids: string[];
  hours: number;
  cost: string;
  currency: string;
  gpu_hours: number;
  use: number;
  rent_saved?: string;
  net_cost?: string;
  saved_wait_hours: number;
  more_jobs: number;
  cost_per_saved_hour: string | null;
  rent_cost?: string;
  break_even_use?: number;
}

export interface Query {
  commands: Command[];
  part?: number;
}

export interface Quiet {
  since: number;
  snapshots: number;
}

export interface Rate {
  date: string;
  from: string;
  to: string;
  rate: string;
}

export interface Reading {
  index: number;
  mem_used_gb: number | null;
  mem_total_gb: number | null;
  util: number | null;
  free: boolean | null;
  mig?: boolean;
  id?: string;
  uuid?: string;
  runtime_id?: string;
  fault?: string;
  processes?: GPUProcess[];
  quiet?: Quiet;
  busy_at?: number;
  t?: number;
}

export interface Reason {
  code: string;
  message: string;
  args?: Arg[];
  hint?: string;
  pointer?: string;
  line?: number;
  column?: number;
  expected_start?: number;
}

export interface RecentUse {
  seconds: number;
  at: number;
  granted: number;
}

export interface Recommendation {
  candidates: Candidate[];
  blocked: Blocked[];
  why_first?: string;
  group?: string[];
  soonest?: Prospect[];
}

export interface Reconciled {
  releases: Entry[];
  applied: boolean;
}

export interface RecordChange {
  resource_id: string;
  set?: string[];
  dropped?: string[];
}

export interface Reef {
  reef_id: string;
  description: string;
  resources: Member[];
  out_of_scope: Exclusion[];
  file: string;
}

export interface Ref {
  ref: string;
  scheme: string;
  scope: string;
  path: string;
  fragment?: string;
  file: string;
  line: number;
}

export interface Released {
  user: string;
  request_id: string;
  alloc_id: string;
  t: number;
  entry?: string;
}

export interface Remnant {
  alloc_id: string;
  linked?: Sighting[];
  survivor?: number;
  ancestor?: boolean;
  outcome?: string;
  ended_at?: number;
}

export interface Rename {
  from: string;
  to: string;
  until: number;
}

export interface Renewal {
  resource_id: string;
  renews_on: string;
}

export interface Reopened {
  month: string;
  path: string;
}

export interface Repaired {
  drop: Damage[];
  remaining: number;
  lost_bytes?: number;
  applied: boolean;
}

export interface Report {
  ok: boolean;
  files: number;
  findings: Finding[];
}

export interface Reservation {
  id: string;
  user: string;
  pkg: string;
  exp: string;
  server: string;
  gpu_ids: string[];
  request_id?: string;
  t: number;
  start: number;
  end: number;
  group_id?: string;
  claim_by?: number;
  revision?: number;
  window?: boolean;
  with?: string[];
  wanted?: boolean;
  drawn?: boolean;
  entry: string;
}

export interface Resource {
  resource_id: string;
  name: string;
  kind: string;
  status: string;
  provider?: string;
  owner?: string;
  decision: string;
  consumers: Consumers;
  reefs: string[];
  renews_on?: string;
  gaps: number;
  file: string;
}

export interface Resumed {
  job_id: string;
  completed: string[];
}

export interface Revocation {
  id?: string;
  user?: string;
  by?: number;
}

export interface Revocations {
  revoked: Revocation[];
}

export interface Row {
  quarter?: string;
  month?: string;
  resource_id?: string;
  consumer?: string;
  reef?: string;
  owner?: string;
  provider?: string;
  kind?: string;
  gpu_hours: number;
  amount: string;
  currency: string;
  closed?: boolean;
}

export interface Run {
  from: number;
  to: number;
  times?: number;
}

export interface RunFile {
  root?: string;
  path: string;
  only?: string[];
  run_ids?: string[];
  unread?: string;
  content?: Content;
  modified?: number;
}

export interface RunningLine {
  job: string;
  line: string;
  alloc_id: string;
  server: string;
}

export interface SavedBills {
  files: DataFile[];
  unchanged: string[];
}

export interface Search {
  server?: string;
  pkg?: string;
  user?: string;
  from?: number;
  to?: number;
  before?: number;
  limit: number;
  renames?: Rename[];
  job?: string;
  sweeps_of?: string;
  found?: LedgerRecord[];
  total?: number;
}

export interface ServerStatus {
  name: string;
  kind: string;
  status: string;
  disabled_reason?: string;
  invalid?: string;
  open_allocations: number;
  snapshot_age: number | null;
  snapshot_fresh: boolean | null;
  snapshot_at?: number;
  gpus: Gpu[];
  pools?: PoolStatus[];
  total_gpus: number;
  held_gpus: number;
  held_by_count: number;
}

export interface ServerUsage {
  server: string;
  gpu_hours: number;
  capacity_gpu_hours: number;
  booked_share: number | null;
}

export interface SetAside {
  reservation_id?: string;
  user: string;
  pkg: string;
  until?: number;
}

export interface Sheet {
  csv: string;
}

export interface Shown {
  resource_id: string;
  name: string;
  kind: string;
  status: string;
  provider?: string;
  owner?: string;
  decision: string;
  consumers: Consumers;
  reefs: string[];
  renews_on?: string;
  gaps: number;
  file: string;
  record: object;
  missing: Gap[];
  servers: string[];
  observed_consumers: Observed[];
  cost: Cost | null;
}

export interface Sighting {
  pid: number;
  gone?: boolean;
  seen?: Process;
  ancestor?: boolean;
}

export interface Simulated {
  jobs: number;
  unplaceable: number;
  mean_wait: number;
  p95_wait: number;
  max_wait: number;
  gpu_hours: number;
  stops?: number;
  today?: Figures;
  schedule?: Placement[];
  purchase?: Purchase;
}

export interface Span {
  from: number;
  last: number;
  to: number;
  gpus: GPU[];
}

export interface Statement {
  from: string;
  to: string;
  budget?: string;
  consumer?: string;
  unit: string;
  charged: string;
  balances: Movement[];
  months: StatementMonth[];
  html?: string;
  csv?: string;
}

export interface StatementMonth {
  month: string;
  closed: boolean;
  closed_at?: string;
  charged: string;
  lines: Line[];
  rates?: Rate[];
  unknown?: Unknown[];
  bases?: Basis[];
}

export interface Status {
  servers: ServerStatus[];
  open: Entry[];
  queue: Waiter[];
  reservations: Event[];
  jobs: Job[];
  attention: Attention[];
  leaks: Entry[];
  conflicts: Conflict[];
  strays: Stray[];
  intrusions: Intrusion[];
  idle: Lingering[];
  overdue: Lingering[];
  problems: Reason[];
  now: number;
}

export interface Stop {
  alloc_id: string;
  by: string;
}

export interface Stored {
  path: string;
  server: string;
  t: number;
  gpus: Reading[];
  pools?: Pool[];
  vendor?: string;
  taken_by?: string;
  slices?: Reading[];
  earlier?: Reading[];
  renumbered?: boolean;
  drift?: string;
  watch?: Watch;
  accounts?: string[];
  recent?: Span;
  hidden?: string[];
  visible?: string[];
}

export interface Stray {
  server: string;
  gpu_id: string;
  processes?: GPUProcess[];
  owner?: string;
  evidence: string;
  fix: string;
}

export interface Sweep {
  name?: string;
  lines: number;
  completed: number;
  failed: number;
  halted: number;
  running: number;
  members: SweepMember[];
}

export interface SweepMember {
  id: string;
  server: string;
  log?: string;
}

export interface Tail {
  size: number;
  bytes: Content;
}

export interface Tally {
  server: number;
  holder: number;
  first: number;
  time: number;
  failed?: number;
  observed?: number;
  busy?: number;
  idle?: number;
}

export interface Total {
  amount: string;
  idle: string;
  currency: string;
}

export interface Turn {
  entry: Entry | null;
  place?: number;
  brief?: string;
  holders?: string[];
  reasons: string[];
  codes: string[];
  args?: Arg[];
  expected_start: number | null;
  expected_start_basis?: string;
}

export interface Uncovered {
  consumer: string;
  amount: string;
  currency: string;
}

export interface Unknown {
  resource_id?: string;
  server?: string;
  gpu_hours: number;
  amount?: string;
  currency?: string;
  reason: string;
}

export interface Unrecorded {
  external_id?: string;
  name?: string;
  provider?: string;
  sub_account?: string;
  service?: string;
  billed: string;
  currency: string;
  command?: string;
}

export interface Untaken {
  id: string;
  user: string;
  by: number;
}

export interface Usage {
  from: string;
  to: string;
  by: string[];
  rows: UsageRow[];
  servers: ServerUsage[];
  gpu_hours: number;
  failed_gpu_hours: number;
  mean_util: number | null;
  observed_share: number;
}

export interface UsageRow {
  day?: string;
  week?: string;
  month?: string;
  quarter?: string;
  pkg?: string;
  user?: string;
  server?: string;
  gpu_type?: string;
  gpu_hours: number;
  failed_gpu_hours: number;
  mean_util: number | null;
  observed_share: number;
}

export interface Vacancy {
  gpu_id: string;
  t: number;
  work_ended?: number;
}

export interface Variance {
  months: string[];
  totals: BilledTotal[];
  rows: BilledRow[];
  unrecorded: Unrecorded[];
  not_billed: NotBilled[];
}

export interface Verdict {
  ok: boolean;
  lines: number;
  open: number;
  problems: Reason[];
}

export interface Waiter {
  ticket: string;
  user: string;
  pkg?: string;
  exp?: string;
  gpu_count?: number;
  share_gb?: number;
  nodes?: number;
  preemptible?: boolean;
  gpu_type?: string;
  vendor?: string;
  min_mem_gb?: number;
  min_hours?: number;
  tags?: string[];
  max_age?: number;
  for?: number;
  soonest?: boolean;
  here?: Machine;
  hidden?: string[];
  failed_probes?: FailedProbe[];
  servers?: string[];
  gpu_ids?: string[];
  job?: string;
  wrapper?: string;
  stop_check?: string;
  vouched?: boolean;
  first_asked?: number;
  since: number;
  expires: number;
  expected_start?: number;
  expected_start_basis?: string;
}

export interface Watch {
  every: number;
  at: number;
}

export interface Withdrawn {
  released?: string;
  kept?: string;
}

export interface Wrapper {
  job?: string;
  wrapper?: string;
  stop_check?: string;
  vouched?: boolean;
  server?: string;
  pid?: number;
  process?: Process;
  log?: string;
  left?: boolean;
}
