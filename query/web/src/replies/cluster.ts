// The replies about a cluster and its nodes.

import type { Axis, Column, Maybe, NodeSeries, Outcome } from "./common";
import type { UsageReplies } from "./usage";

export type * from "./usage";

type HostCounter = `${"total" | "online" | "idle"}_hosts`;

export type Counter =
  | HostCounter
  | `results_${"inactive" | "unsent" | "in_progress" | "done"}`
  | `outcomes_${Outcome}`
  | "active_batches";

export type Resource = "cores" | "gpus";
type Amount = `${"total" | "allocated" | "used" | "down"}_${Resource}`;

export type HostState = "busy" | "idle" | "drained" | "offline" | "never_heard";

export interface Stats extends Record<Exclude<Counter, HostCounter>, number>, Record<HostCounter | Amount, Maybe> {
  sampled_at: string | null;
  stale: boolean;
  throughput_per_hour: Maybe;
  drain_seconds: Maybe;
  host_counts: Record<HostState, number>;
}

export interface Series extends Axis, Record<Counter | Amount | `ended_${Outcome}`, Column> {
  samples: number[];
  throughput_per_hour: Column;
  throughput_seconds: number;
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
  /** Of a suspect. */
  evidence?: { text: string }[];
}

/** `overall` has each row's value over the whole axis, by metric. */
export interface Nodes extends NodeSeries {
  nodes: { host_id: string; part?: string }[];
  overall: Record<string, { rollup: string; values: Column } | undefined>;
}

export interface ClusterReplies extends UsageReplies {
  stats: Stats;
  series: Series;
  nodes: Nodes;
  hosts: { hosts: Host[] };
}
