// The replies about one job, and lists of jobs.

import type { Maybe, NodeSeries, Outcome } from "./common";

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

export interface JobReplies {
  jobs: { jobs: Result[]; has_more: boolean };
  job: Job;
}
