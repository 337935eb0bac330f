// The replies about a cluster, its nodes and its usage.

import type { Axis, Column, Maybe, NodeSeries, Outcome } from "./common";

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

export interface ClusterReplies {
  stats: Stats;
  series: Series;
  nodes: NodeSeries;
  hosts: { hosts: Host[] };
  usage: Usage;
  waste: { total: Wasted; groups: Wasted[]; has_more: boolean };
}
