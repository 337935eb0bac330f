// What several replies are made of.

export type Maybe = number | null;
export type Column = Maybe[];

export interface Axis {
  start_time: string;
  bucket_seconds: number;
  bucket_count: number;
}

export const OUTCOMES = ["success", "client_error", "no_reply", "withdrawn"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** It also has a column for each metric, which columnOf() gives. */
export interface NodeSeries extends Axis {
  nodes: { host_id: string }[];
}

export function columnOf(series: NodeSeries, metric: string): Column {
  return (series as unknown as Record<string, Column | undefined>)[metric] ?? [];
}
