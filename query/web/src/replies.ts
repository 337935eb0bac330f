// The parts of the API's replies that the dashboard reads. What was not measured is null.

export type Maybe = number | null;
export type Column = Maybe[];

export interface Axis {
  start_time: string;
  bucket_seconds: number;
  bucket_count: number;
}

export interface Me {
  name: string;
  role: string;
  identified_by: string;
  version: string;
  cluster: string | null;
  clusters: { name: string; role: string }[];
}

export const OUTCOMES = ["success", "client_error", "no_reply", "withdrawn"] as const;
export type Outcome = (typeof OUTCOMES)[number];
export type Counter =
  | `${"total" | "online" | "idle"}_hosts`
  | `results_${"inactive" | "unsent" | "in_progress" | "done"}`
  | `outcomes_${Outcome}`
  | "active_batches";

export interface Stats extends Record<Counter, number> {
  sampled_at: string | null;
  stale: boolean;
  host_states: Record<"busy" | "idle" | "drained" | "offline" | "never_heard", string[]>;
}

export interface Series extends Axis, Record<Counter, Column> {
  samples: number[];
}

/** It also has a column for each metric, which columnOf() gives. */
export interface NodeSeries extends Axis {
  nodes: { host_id: string }[];
}

export function columnOf(series: NodeSeries, metric: string): Column {
  return (series as unknown as Record<string, Column | undefined>)[metric] ?? [];
}

export interface Host {
  host_id: string;
  state: string;
  last_heard: string | null;
  scheduler_state: string | null;
  reason: string | null;
  partitions: string | null;
  cpu_model: string | null;
  cpus: Maybe;
  gpus: Maybe;
  mem_total_bytes: Maybe;
}

export interface Roofline {
  nodes: number;
  gflops: number;
  intensity: Maybe;
  peak_gflops: Maybe;
  peak_gb_per_s: Maybe;
  how: string;
}

export interface Result {
  id: string;
  name: string | null;
  user: string | null;
  account: string | null;
  account_claimed?: boolean;
  state: string;
  outcome: Outcome | null;
  reason: string | null;
  count: number;
  array_job?: Maybe;
  submitted: string | null;
  started: string | null;
  ended: string | null;
  elapsed_seconds: Maybe;
  core_seconds: Maybe;
  cause?: string | null;
  suspended_seconds?: Maybe;
  partition: string | null;
  time_limit_s: Maybe;
  nodes: Maybe;
  cpus: Maybe;
  gpus: Maybe;
  mem_bytes: Maybe;
  node_list: string | null;
  known_from: string | null;
  coverage_pct: Maybe;
  efficiency_pct: Maybe;
  cpu_pct: Maybe;
  mem_pct: Maybe;
  gpu_pct: Maybe;
  time_pct: Maybe;
  wasted_core_hours: Maybe;
  wasted_gpu_hours: Maybe;
  finding_names: string[];
  roofline: Roofline | null;
}

export interface Figure {
  value: Maybe;
  peak?: Maybe;
  peak_pct?: Maybe;
  bytes?: Maybe;
  joules?: Maybe;
  total?: Maybe;
  how: string;
  coverage_pct: Maybe;
}

export interface Finding {
  name: string;
  title: string;
  evidence: string;
  advice: string;
  stake: string | null;
  core_hours: Maybe;
  gpu_hours: Maybe;
  memory_gib_hours?: Maybe;
  sbatch: string[];
  remove?: string[];
  id?: string;
  tasks?: number;
}

export interface Judged {
  findings: Finding[];
  unchecked: { title: string; reason: string }[];
}

export interface JobHost {
  host_id: string;
  cpu_pct: Maybe;
  peak_used_bytes: Maybe;
  gflops: Maybe;
  mem_gb_per_s: Maybe;
  ipc: Maybe;
  gpu_busy_pct: Maybe;
  coverage_pct: Maybe;
}

export interface Step {
  step: string;
  command: string | null;
  nodes: number;
  elapsed_seconds: Maybe;
  cpu_seconds: Maybe;
  failed: Maybe;
}

export interface Attempt extends Result, Judged {
  figures: Record<string, Figure | null> | null;
  memory_need?: { low_bytes: number; high_bytes: Maybe; is_bound: boolean; is_wide: boolean } | null;
  hosts?: JobHost[] | null;
  whole_seconds?: Maybe;
  step_totals?: Step[] | null;
  series?: (NodeSeries & { coarse: boolean }) | null;
}

export interface JobArray extends Judged {
  tasks: number;
  states: Record<string, number>;
  core_seconds: Maybe;
  wasted_core_hours: Maybe;
  coverage_pct: Maybe;
}

export interface Job {
  id: string;
  now: string;
  earlier_use: string | null;
  attempts: Attempt[];
  has_more: boolean;
  array: JobArray | null;
}

export interface Usage extends Record<
  | "results" | "results_unsent" | "results_in_progress" | "outcomes_failed"
  | "oldest_unsent_seconds" | "core_seconds" | "gpu_seconds", number[]> {
  keys: string[];
  core_seconds_claimed: number[];
  claimed_apart: boolean;
  partial: boolean;
}

export interface Wasted {
  key: string;
  jobs: number;
  wasteful_jobs: number;
  core_hours: number;
  judged_core_hours: number;
  wasted_core_hours: number;
  wasted_pct: Maybe;
  gpu_hours: number;
  wasted_gpu_hours: number;
  main_cause_title: string | null;
  worst_job: string | null;
}

export interface Doctor {
  status: "ok" | "warning" | "critical";
  problems: { severity: string; hosts: string | null; text: string; remedy: string | null }[];
  hosts: {
    host_id: string; state: string; last_heard: string | null; lag_seconds: Maybe;
    skew_seconds: Maybe; received: Maybe; missing: Maybe;
  }[];
  rejected: { reason: string; lines: number; recovered: number; example: string | null }[];
  /** This and what follows are for operators alone. */
  loader?: { behind_bytes: Maybe; behind_seconds: Maybe } | null;
  space?: { what: string; path: string; file_bytes: Maybe; free_bytes: Maybe; disk_bytes: Maybe }[];
  certificates?: { path: string; expires: string | null; days_left: Maybe }[];
}

export interface Replies {
  me: Me;
  stats: Stats;
  series: Series;
  nodes: NodeSeries;
  hosts: { hosts: Host[] };
  jobs: { jobs: Result[]; has_more: boolean };
  job: Job;
  usage: Usage;
  waste: { total: Wasted; groups: Wasted[]; has_more: boolean };
  doctor: Doctor;
}
