// The node and job metrics, and the request for a series of node metrics.

import { type Api, ApiError } from "./api";
import { duration } from "./format";
import { JOB_FIGURES, NODE_FIELDS } from "./generated";
import { hostList } from "./hostlist";
import { type Range, bucketFor } from "./range";
import { type Host, columnOf } from "./replies";

export interface Metric {
  name: string;
  unit: string;
  isSum: boolean;
  meaning: string;
}

/** The tables' units that the dashboard writes otherwise. */
const UNITS: Record<string, string> = { percent: "%", us: "µs", count: "", number: "" };

function withShownUnit<Row extends { unit: string }>(row: Row): Row {
  return { ...row, unit: UNITS[row.unit] ?? row.unit.replace(/^1\//, "per ") };
}

export const METRICS: Metric[] = NODE_FIELDS.map(withShownUnit);
export const JOB_METRICS = JOB_FIGURES.map(withShownUnit);

/** The metrics that people look for first. */
export const TITLES = new Map([
  ["cpu_busy_pct", "CPU busy"], ["mem_used_pct", "Memory used"], ["gpu_busy_pct", "GPU busy"],
  ["load1", "Load"], ["gflops", "Arithmetic"], ["mem_gb_per_s", "Memory traffic"],
  ["power_w", "Power"], ["cpu_iowait_pct", "Waiting for I/O"], ["fabric_tx_bytes", "Fabric, sent"],
  ["fs_write_bytes", "File systems, written"], ["jobs", "Jobs"],
]);

export function metricOptions(): [string, string][] {
  return [...TITLES, ...METRICS.map(({ name }): [string, string] => [name, name])
    .filter(([name]) => !TITLES.has(name)).sort()];
}

export function perBucket(metric: Metric, bucket: number): string {
  return metric.isSum ? ` The sum in each ${duration(bucket)}.` : "";
}

const MOST_CELLS = 200_000;
const MOST_COLUMNS = 241;
const MOST_RAW_SAMPLES = 1_000_000;

/** A bucket shorter than the epoch would show gaps where nothing is missing. */
async function epochOf(api: Api, hosts: Host[], range: Range): Promise<number> {
  const heard = hosts.filter((host) => host.last_heard !== null);
  const some = heard.filter((_, i) => i % Math.ceil(heard.length / 16) === 0);
  if (some.length === 0) return 60;

  const reply = await api.get("nodes", {
    start: range.start, end: range.end, bucket: bucketFor(range.seconds, 3, 3600), metric: "epoch",
    hosts: hostList(some.map((host) => host.host_id)),
  });
  return Math.max(0, ...columnOf(reply, "epoch").map((ms) => (ms ?? 0) / 1000)) || 60;
}

/** The finest series of these hosts that the API gives at a fair cost. */
export async function askNodes(api: Api, hosts: Host[], list: string | undefined, range: Range,
  metric: string) {
  const epoch = await epochOf(api, hosts, range);
  const columns = Math.min(MOST_COLUMNS, Math.floor(MOST_CELLS / Math.max(hosts.length, 1)));
  const wantsRollups = range.seconds >= 10800 && hosts.length * range.seconds / epoch > MOST_RAW_SAMPLES;
  const ask = (least: number) => api.get("nodes", {
    start: range.start, end: range.end, bucket: bucketFor(range.seconds, columns, least), hosts: list, metric,
  });

  // The hourly rollups reach further back than the samples.
  return ask(wantsRollups ? 3600 : epoch).catch((error: unknown) => {
    if (error instanceof ApiError && error.code === "pruned") return ask(3600);
    throw error;
  });
}
