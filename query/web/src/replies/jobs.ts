// The replies about one job, and lists of jobs.

import type { Column, Maybe, NodeSeries, Outcome } from "./common";

export interface Roofline {
  nodes: number;
  gflops: number;
  intensity: Maybe;
  peak_gflops: Maybe;
  peak_gb_per_s: Maybe;
  how: string;
}

/** What one job, and a sum of jobs, used and wasted. */
export interface Use {
  count: number;
  core_seconds: Maybe;
  coverage_pct: Maybe;
  cpu_pct: Maybe;
  mem_pct: Maybe;
  gpu_pct: Maybe;
  time_pct: Maybe;
  wasted_core_hours: Maybe;
  wasted_gpu_hours: Maybe;
  unused_memory_gib_hours: Maybe;
}

/** A job that only its nodes know has no state, and lacks what only the scheduler gives. */
export interface Result extends Use {
  id: string;
  job: Maybe;
  name?: string | null;
  user?: string | null;
  account?: string | null;
  account_claimed?: boolean;
  state: string | null;
  /** In place of the state, if the row is a whole array. */
  states?: Record<string, number>;
  outcome?: Outcome | null;
  cause?: string | null;
  array_job?: Maybe;
  het_job?: Maybe;
  het_offset?: Maybe;
  submitted?: string | null;
  eligible?: string | null;
  started: string | null;
  ended?: string | null;
  elapsed_seconds: Maybe;
  partition?: string | null;
  qos?: string | null;
  time_limit_s?: Maybe;
  time_limit_word?: string | null;
  req_nodes?: Maybe;
  req_cpus?: Maybe;
  req_gpus?: Maybe;
  req_mem_bytes?: Maybe;
  nodes?: Maybe;
  cpus?: Maybe;
  gpus?: Maybe;
  mem_bytes?: Maybe;
  node_list?: string | null;
  known_from: string | null;
  efficiency_pct: Maybe;
  energy_j: Maybe;
  command: string | null;
  application: string | null;
  finding_names: string[];
  roofline: Roofline | null;
}

export interface Jobs {
  jobs: Result[];
  has_more: boolean;
  arrays?: Result[];
  total?: Use;
  unknown: { option: string }[];
}

export interface NodeValue {
  host_id: string;
  value: Maybe;
}

export interface Figure {
  value: Maybe;
  peak?: Maybe;
  peak_pct?: Maybe;
  bytes?: Maybe;
  joules?: Maybe;
  total?: Maybe;
  scope?: string;
  how: string;
  coverage_pct: Maybe;
  nodes: Maybe;
  least: NodeValue | null;
  greatest: NodeValue | null;
}

export interface Finding {
  name: string;
  title: string;
  evidence: string;
  advice: string;
  host_id: string | null;
  stake: string | null;
  core_hours: Maybe;
  gpu_hours: Maybe;
  memory_gib_hours?: Maybe;
  sbatch: string[];
  remove: string[];
  id?: string;
  tasks?: number;
}

export interface Judged {
  findings: Finding[];
  unchecked: { title: string; reason: string }[];
  wasted_core_hours: Maybe;
}

/** A step, node, socket, GPU or file system, with a member for each of its figures. */
export interface DetailRow {
  host_id?: string;
  /** For all its figures, or for each. */
  how?: string | Record<string, string>;
  [key: string]: unknown;
}

interface Omissions {
  too_large: boolean;
  pruned_before: string | null;
}

export type Detail = Omissions & Record<"nodes" | "sockets" | "gpus" | "filesystems", DetailRow[]>;

/** It has its job series' axis, and a column for each metric. */
export interface PartSeries {
  nodes: { host_id: string; part: string; how: string }[];
}

export interface JobSeries extends NodeSeries {
  coarse: boolean;
  parts: Omissions & Record<"sockets" | "gpus", PartSeries>;
}

export interface Attempt extends Result, Judged {
  attempt: number;
  chosen: boolean;
  figures: Record<string, Figure | null>;
  accounting?: { cpu_us: Maybe; task_rss_peak_bytes: Maybe } | null;
  measured: { cpu_seconds: Maybe; tail_missing: boolean; past_now: boolean } | null;
  memory_need: { low_bytes: number; high_bytes: Maybe; is_bound: boolean; is_wide: boolean } | null;
  gpu: ({ figures_of: string } & Record<"xids" | "ecc_errors" | "capped_pct" | "slowed_pct", Maybe>) | null;
  whole_seconds: Maybe;
  suspended_seconds: Maybe;
  step_totals: DetailRow[];
  detail?: Detail | null;
  series?: JobSeries | null;
}

export interface Spread {
  tasks: number;
  least: number;
  median: number;
  greatest: number;
  by_task: Column;
}

export interface JobArray extends Judged {
  tasks: number;
  submitted: string;
  last_submitted: string;
  states: Record<string, number>;
  core_seconds: Maybe;
  gpu_seconds: Maybe;
  wasted_gpu_hours: Maybe;
  coverage_pct: Maybe;
  spreads: Record<string, Spread | null>;
  by_task_starts: string[];
  outliers: { id: string; measure: string; value: Maybe; median: Maybe }[];
  outlier_count: number;
  failed: string[];
}

export interface Job {
  id: string;
  now: string;
  earlier_use: string | null;
  later_use: string | null;
  attempts: Attempt[];
  has_more: boolean;
  array: JobArray | null;
  compare?: { attempts: Attempt[] };
}

export interface JobReplies {
  jobs: Jobs;
  job: Job;
}
