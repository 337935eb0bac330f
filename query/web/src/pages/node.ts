// The plots, parts and jobs of one node.

import { type Child, h } from "../dom";
import { bytes, duration, moment, number } from "../format";
import { evidenceOf, hostBadge, withSuspects } from "../hosts";
import { METRICS, askNodes, metricOptions } from "../metrics";
import { type Page, whoseJobs } from "../page";
import { chart, hasValues } from "../plots/chart";
import { presentNote, range, rangePicker } from "../range";
import { type NodeSeries, columnOf } from "../replies";
import { NODE_JOB_COLUMNS, jobTable } from "../results";
import { address, parameter } from "../route";
import { type Tone, card, choice, empty, facts, link, notice, rowsShown } from "../widgets";
import { nodeParts } from "./node-parts";

const USUAL = "6h";
const FIRST_JOBS = 25;
const TONES: Tone[] = ["blue", "amber", "violet"];

/** A title, and metrics of one unit with their labels. */
type Panel = [string, Record<string, string>];

const PANELS: Panel[] = [
  ["CPU", { cpu_busy_pct: "Busy", cpu_system_pct: "System", cpu_iowait_pct: "I/O wait" }],
  ["Memory", { mem_used_bytes: "Used", mem_cache_bytes: "Cache", swap_used_bytes: "Swap" }],
  ["GPU", { gpu_busy_pct: "Busy" }],
  ["Arithmetic", { gflops: "Arithmetic" }],
  ["Memory traffic", { mem_gb_per_s: "Traffic" }],
  ["Power", { power_w: "Processors", gpu_power_w: "GPUs" }],
  ["Load", { load1: "Load" }],
  ["Fabric", { fabric_rx_bytes: "Received", fabric_tx_bytes: "Sent" }],
  ["File systems", { fs_read_bytes: "Read", fs_write_bytes: "Written" }],
  ["Network", { net_rx_bytes_per_s: "Received", net_tx_bytes_per_s: "Sent" }],
  ["Disks", { disk_read_bytes_per_s: "Read", disk_write_bytes_per_s: "Written" }],
];

function plot(axis: NodeSeries, [title, labels]: Panel, isAskedFor: boolean): Child {
  const metric = METRICS.find(({ name }) => Object.hasOwn(labels, name));
  const lines = Object.entries(labels)
    .map(([name, label], i) => ({ label, tone: TONES[i] ?? "grey", values: columnOf(axis, name) }))
    .filter(({ values }) => hasValues(values));

  return metric && (isAskedFor || lines.length > 0) && chart({
    title, axis, lines, height: 150, top: metric.unit === "%" ? 100 : null,
    unit: `${metric.unit}${metric.isSum ? ` per ${duration(axis.bucket_seconds)}` : ""}`,
  });
}

export const node: Page = {
  tab: "nodes",
  title: (name) => `Node ${name}`,
  controls: () => [choice("metric", "Another metric", [["", "Another metric…"], ...metricOptions()]), rangePicker(USUAL)],
  async content({ api, name, role }) {
    const host = (await api.get("hosts", { hosts: name })).hosts.find(({ host_id }) => host_id === name);
    if (!host) return empty("This cluster has no such node", link(address("nodes"), "See all nodes"));

    const [shown, asked] = [range(USUAL), parameter("metric")];
    const panels: Panel[] = asked ? [[asked, { [asked]: asked }], ...PANELS] : PANELS;
    const [series, { jobs, has_more }] = await Promise.all([
      askNodes(api, [host], name, shown, panels.flatMap(([, labels]) => Object.keys(labels)).join()),
      api.get("jobs", { hosts: name, start: shown.start, end: shown.end, sort: "started", limit: rowsShown("jobs", FIRST_JOBS) }),
    ]);

    return [
      presentNote("These facts"),
      facts([
        ["State", hostBadge(host.state)], ["In Slurm", host.scheduler_state], ["Reason", host.reason],
        ["Partitions", host.partitions], ["Processor", host.cpu_model], ["CPUs", number(host.cpus)],
        ["GPUs", !!host.gpus && number(host.gpus)], ["Memory", bytes(host.mem_total_bytes)],
        ["Last heard", moment(host.last_heard, true)]]),
      withSuspects(api, (suspects) => suspects.map((suspect) => suspect.host_id === name
        && notice("amber", h("b", "", "Suspect in the last 7 days: "), evidenceOf(suspect))), null),
      series.nodes.length === 0 ? empty("It sent nothing in this range", link(address("health"), "Check the pipeline"))
        : h("div", "grid", panels.map((panel, i) => plot(series, panel, asked !== undefined && i === 0))),
      await nodeParts(api, name, series),
      card("Jobs in this range", whoseJobs(role),
        jobs.length > 0 ? jobTable("jobs", jobs, NODE_JOB_COLUMNS, { first: FIRST_JOBS, isCut: has_more })
          : empty("No job to show")),
    ];
  },
};
