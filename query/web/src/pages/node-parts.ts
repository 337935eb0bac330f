// A node's sockets, GPUs, ports and file systems: a table of each kind, and its plots.

import { type Api, ApiError, orApiError } from "../api";
import { type Child, h } from "../dom";
import { amount, duration, unix } from "../format";
import { chart, hasValues } from "../plots/chart";
import { type Axis, type Nodes, columnOf } from "../replies";
import { type Tone, card, key, table } from "../widgets";

const TONES: Tone[] = ["blue", "amber", "violet", "teal", "pink", "green", "red", "grey"];
const PLOTTED = 3;

interface Kind {
  part: string;
  title: string;
  noun: string;
  /** The first ones that were measured get plots. */
  metrics: [name: string, title: string, unit: string][];
}

const KINDS: Kind[] = [
  { part: "socket", title: "Sockets", noun: "Socket", metrics: [
    ["cpu_busy_pct", "CPU busy", "%"], ["gflops", "Arithmetic", "GFLOP/s"], ["mem_gb_per_s", "Memory traffic", "GB/s"],
    ["mem_used_bytes", "Memory", "bytes"], ["clock_ghz", "Clock", "GHz"]] },
  { part: "gpu", title: "GPUs", noun: "GPU", metrics: [
    ["busy_pct", "Busy", "%"], ["mem_used_bytes", "Memory", "bytes"], ["power_w", "Power", "W"],
    ["temperature_c", "Temperature", "°C"], ["throttled_heat_pct", "Throttled by heat", "%"], ["ecc_errors", "Memory errors", ""],
    ["xids", "Xid events", ""]] },
  { part: "port", title: "Fabric ports", noun: "Port", metrics: [
    ["rx_bytes", "Received", "bytes"], ["tx_bytes", "Sent", "bytes"], ["errors", "Errors", ""], ["discards", "Discards", ""]] },
  { part: "filesystem", title: "File systems", noun: "File system", metrics: [
    ["read_bytes", "Read", "bytes"], ["write_bytes", "Written", "bytes"], ["meta_ops", "Metadata operations", ""],
    ["timeouts", "Timeouts", ""]] },
];

function section({ part, title, noun, metrics }: Kind, axis: Nodes): Child {
  const parts = axis.nodes.map((each, i) => ({ i, label: each.part ?? "", tone: TONES[i % TONES.length] ?? "grey" }));
  const measured = metrics.flatMap(([name, label, unit]) => {
    const overall = axis.overall[name];
    return overall && hasValues(overall.values) ? [{ name, label, unit, ...overall }] : [];
  });

  return parts.length > 0 && card(title, "over this range",
    table(part, parts, [
      { title: noun, cell: ({ tone, label }) => key(tone, label), kind: "text" },
      ...measured.map(({ label, unit, rollup, values }) =>
        ({ title: `${label}, ${rollup}`, kind: "number" as const, cell: ({ i }: { i: number }) => amount(values[i], unit) }))]),
    h("div", "grid inner", measured.slice(0, PLOTTED).map(({ name, label, unit, rollup }) => chart({
      title: `${label}, by ${part === "gpu" ? noun : noun.toLowerCase()}`, axis, height: 140, hidesLegend: true,
      top: unit === "%" ? 100 : null, unit: `${unit}${rollup === "sum" ? ` per ${duration(axis.bucket_seconds)}` : ""}`,
      lines: parts.map(({ i, ...line }) =>
        ({ ...line, values: columnOf(axis, name).slice(i * axis.bucket_count, (i + 1) * axis.bucket_count) })),
    }))));
}

/** On the axis of the node's own series. */
export async function nodeParts(api: Api, host: string, axis: Axis): Promise<Child> {
  const start = unix(axis.start_time);
  const replies = await Promise.all(KINDS.map(({ part, metrics }) => orApiError(api.get("nodes", {
    part, hosts: host, metric: metrics.map(([name]) => name).join(),
    start, end: start + axis.bucket_count * axis.bucket_seconds, bucket: axis.bucket_seconds,
  }))));
  const failure = replies.find((reply) => reply instanceof ApiError);

  if (failure?.code === "pruned")
    return h("p", "note", "Sockets, GPUs, ports and file systems are not kept so far back. Choose a later range to see them.");
  if (failure) throw failure;
  return KINDS.map((kind, i) => section(kind, replies[i] as Nodes));
}
