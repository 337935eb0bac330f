// The heat map and the list of all nodes.

import { type Child, h } from "../dom";
import { amount, bytes, counted, duration, moment, number, words } from "../format";
import { byName, hostList } from "../hostlist";
import { METRICS, type Metric, TITLES, askNodes, metricOptions, perBucket } from "../metrics";
import type { Page } from "../page";
import { hasValues } from "../plots/chart";
import { heatMap } from "../plots/heatmap";
import { range, rangePicker, sameRange, zoom } from "../range";
import { type Column, type Host, type NodeSeries, columnOf } from "../replies";
import { address, change, parameter } from "../route";
import { type Tone, badge, card, choice, empty, field, link, table } from "../widgets";
import { HOST_TONES } from "./overview";

const USUAL = "1h";
/** The longest host list to send, since a request with its headers may have 16 KiB. */
const MOST_LIST_LENGTH = 4000;

interface Row {
  name: string;
  values: Column;
  /** Over the range: the sum of what is summed, else the mean. */
  level: number | null;
}

export function hostBadge(state: string): HTMLElement {
  return badge(words(state), (HOST_TONES as Record<string, Tone | undefined>)[state] ?? "grey");
}

const nodeAddress = (name: string) => address("node", sameRange(), name);

function rowsOf(series: NodeSeries, hosts: Host[], metric: Metric): Row[] {
  const [column, count] = [columnOf(series, metric.name), series.bucket_count];
  const heard = new Map(series.nodes.map(({ host_id }, i) => [host_id, column.slice(i * count, (i + 1) * count)]));
  const silent = hosts.filter(({ host_id, state }) => !heard.has(host_id) && state !== "retired" && state !== "forgotten");
  const sign = { highest: -1, lowest: 1 }[parameter("order") ?? ""];
  const inState = new Set(hosts.filter(({ state }) => state === parameter("state")).map(({ host_id }) => host_id));
  const all = [...heard, ...silent.map(({ host_id }): [string, Column] => [host_id, []])];
  const rows = (parameter("state") ? all.filter(([name]) => inState.has(name)) : all).map(([name, values]) => {
    const known = values.flatMap((value) => value ?? []);
    const sum = known.reduce((a, b) => a + b, 0);

    return { name, values, level: known.length === 0 ? null : metric.isSum ? sum : sum / known.length };
  }).sort((a, b) => byName(a.name, b.name));

  return sign ? rows.sort((a, b) =>
    Number(a.level === null) - Number(b.level === null) || sign * (Number(a.level) - Number(b.level))) : rows;
}

function mapCard(axis: NodeSeries, rows: Row[], metric: Metric): Child {
  const title = TITLES.get(metric.name) ?? metric.name;

  return card(title, [h("span", "", metric.meaning + perBucket(metric, axis.bucket_seconds)),
    h("span", "", `${counted(rows.length, "node")} in steps of ${duration(axis.bucket_seconds)}`)],
  rows.some(({ values }) => hasValues(values)) ? heatMap({
    title, axis, rows, unit: metric.unit, height: 600,
    fold: parameter("order") === "lowest" ? "least" : metric.isSum || parameter("order") === "highest" ? "greatest" : "mean",
    open: (name) => (location.hash = nodeAddress(name)),
    zoomOut: () => change({ from: null, to: null, hosts: null }),
    zoom: (from, to, names) => {
      const hosts = hostList(names);
      zoom(from, to, names.length < rows.length && hosts.length <= MOST_LIST_LENGTH ? { hosts } : {});
    },
  }) : empty("No node measured this in this range",
    ["Choose another metric or range. On a node, ", h("code", "", "gridlogd --probe"), " says what it can read."]));
}

function listCard(rows: Row[], hosts: Host[], metric: Metric): Child {
  const known = new Map(hosts.map((host) => [host.host_id, host]));
  const listed = rows.flatMap((row) => {
    const host = known.get(row.name);
    return host ? [{ ...host, level: row.level }] : [];
  });

  return card("Nodes", "in the order of the map", table("nodes", listed, [
    { title: "Node", cell: (host) => link(nodeAddress(host.host_id), host.host_id), kind: "text" },
    { title: "State", cell: (host) => hostBadge(host.state) },
    { title: "Reason", cell: (host) => host.reason ?? "", kind: "text" },
    { title: "Partitions", cell: (host) => host.partitions, kind: "text" },
    { title: "Last heard", cell: (host) => moment(host.last_heard) },
    { title: "CPUs", cell: (host) => number(host.cpus), kind: "number" },
    { title: "GPUs", cell: (host) => number(host.gpus), kind: "number" },
    { title: "Memory", cell: (host) => bytes(host.mem_total_bytes), kind: "number" },
    { title: `${TITLES.get(metric.name) ?? metric.name}, ${metric.isSum ? "sum" : "mean"}`,
      cell: (host) => amount(host.level, metric.unit), kind: "number" },
  ], { first: 12 }));
}

export const nodes: Page = {
  tab: "nodes",
  title: () => "Nodes",
  controls: () => [
    rangePicker(USUAL),
    h("div", "filters", field("hosts", "Nodes, like n[001-064]"), choice("metric", "Metric", metricOptions()),
      choice("state", "State", [["", "Any state"], ...Object.keys(HOST_TONES).map((state): [string, string] => [state, words(state)])]),
      choice("order", "Order", [["", "By name"], ["highest", "Highest first"], ["lowest", "Lowest first"]])),
  ],
  async content({ api }) {
    const list = parameter("hosts");
    const metric = METRICS.find(({ name }) => name === (parameter("metric") ?? "cpu_busy_pct"));
    if (!metric) return empty("There is no such metric", "Choose one from the list above.");

    const { hosts } = await api.get("hosts", { hosts: list });
    if (hosts.length === 0)
      return list ? empty("No node has such a name", "Write whole names as Slurm does, like n[001-064],gpu1.")
        : empty("No node has reported yet", ["Start ", h("code", "", "gridlogd"), " on a node."]);

    const series = await askNodes(api, hosts, list, range(USUAL), metric.name);
    const rows = rowsOf(series, hosts, metric);
    if (rows.length === 0) return empty("No node is in this state");
    return [mapCard(series, rows, metric), listCard(rows, hosts, metric)];
  },
};
