// The heat map and the list of all nodes.

import { type Child, h } from "../dom";
import { noNodeHeard } from "../explain";
import { amount, bytes, counted, duration, moment, number } from "../format";
import { byName, hostList } from "../hostlist";
import { HOST_STATES, evidenceOf, hostBadge } from "../hosts";
import { METRICS, type Metric, TITLES, askNodes, metricOptions, perBucket } from "../metrics";
import type { Page } from "../page";
import { hasValues } from "../plots/chart";
import { heatMap } from "../plots/heatmap";
import { range, rangePicker, sameRange, zoom, zoomOut } from "../range";
import { type Column, type Host, type Maybe, type Nodes, columnOf } from "../replies";
import { address, parameter } from "../route";
import { card, choice, empty, field, link, table } from "../widgets";

const USUAL = "1h";
/** The longest host list to send, since a request with its headers may have 16 KiB. */
const MOST_LIST_LENGTH = 4000;

interface Row {
  name: string;
  values: Column;
  /** Over the whole map. */
  level: Maybe;
  isHeard: boolean;
}

const nodeAddress = (name: string) => address("node", sameRange(), name);
const wantsSuspects = () => parameter("state") === "suspect";

function rowsOf(series: Nodes, hosts: Host[], metric: Metric): Row[] {
  const [column, count] = [columnOf(series, metric.name), series.bucket_count];
  const levels = series.overall[metric.name]?.values ?? [];
  const heard = new Map(series.nodes.map(({ host_id: name }, i): [string, Row] =>
    [name, { name, values: column.slice(i * count, (i + 1) * count), level: levels[i] ?? null, isHeard: true }]));
  const silent = hosts.filter(({ host_id, state }) => !heard.has(host_id) && state !== "retired" && state !== "forgotten")
    .map(({ host_id: name }): Row => ({ name, values: [], level: null, isHeard: false }));
  const sign = { highest: -1, lowest: 1 }[parameter("order") ?? ""];
  const inState = new Set(hosts.filter(({ state }) => wantsSuspects() || state === parameter("state")).map(({ host_id }) => host_id));
  const rows = [...heard.values(), ...silent].filter(({ name }) => !parameter("state") || inState.has(name))
    .sort((a, b) => byName(a.name, b.name));

  return sign ? rows.sort((a, b) =>
    Number(a.level === null) - Number(b.level === null) || sign * (Number(a.level) - Number(b.level))) : rows;
}

function nothingMeasured(rows: Row[]): Child {
  return rows.some(({ isHeard }) => isHeard)
    ? empty("No node measured this in this range",
      ["Choose another metric or range. On a node, ", h("code", "", "gridlogd --probe"), " says what it can read."])
    : empty("These nodes sent nothing in this range",
      ["Choose an earlier range to see their last samples. ", link(address("health"), "The Pipeline page"), " tells why a node is silent."]);
}

function mapCard(axis: Nodes, rows: Row[], metric: Metric): Child {
  const title = TITLES.get(metric.name) ?? metric.name;

  return card(title, [h("span", "", metric.meaning + perBucket(metric, axis.bucket_seconds)),
    h("span", "", `${counted(rows.length, "node")} in steps of ${duration(axis.bucket_seconds)}`)],
  rows.some(({ values }) => hasValues(values)) ? heatMap({
    title, axis, rows, unit: metric.unit, height: 600,
    fold: parameter("order") === "lowest" ? "least" : metric.isSum || parameter("order") === "highest" ? "greatest" : "mean",
    open: (name) => (location.hash = nodeAddress(name)),
    zoomOut,
    zoom: (from, to, names) => {
      const list = hostList(names);
      zoom(from, to, names.length < rows.length && list.length <= MOST_LIST_LENGTH ? { rows: list } : {});
    },
  }) : nothingMeasured(rows));
}

function listCard(series: Nodes, rows: Row[], hosts: Host[], metric: Metric): Child {
  const known = new Map(hosts.map((host) => [host.host_id, host]));
  const listed = rows.flatMap((row) => {
    const host = known.get(row.name);
    return host ? [{ ...host, level: row.level }] : [];
  });

  return card("Nodes", "in the order of the map, and in their present state", table("nodes", listed, [
    { title: "Node", cell: (host) => link(nodeAddress(host.host_id), host.host_id), kind: "text" },
    { title: "State", cell: (host) => hostBadge(host.state) },
    wantsSuspects() ? { title: "Evidence", cell: evidenceOf, kind: "prose" }
      : { title: "Reason", cell: (host) => host.reason ?? "", kind: "text" },
    { title: "Partitions", cell: (host) => host.partitions, kind: "text" },
    { title: "Last heard", cell: (host) => moment(host.last_heard) },
    { title: "CPUs", cell: (host) => number(host.cpus), kind: "number" },
    { title: "GPUs", cell: (host) => number(host.gpus), kind: "number" },
    { title: "Memory", cell: (host) => bytes(host.mem_total_bytes), kind: "number" },
    { title: `${TITLES.get(metric.name) ?? metric.name}, ${series.overall[metric.name]?.rollup}`,
      cell: (host) => amount(host.level, metric.unit), kind: "number" },
  ], { first: 12 }));
}

export const nodes: Page = {
  tab: "nodes",
  title: () => "Nodes",
  controls: () => [
    rangePicker(USUAL),
    h("div", "filters", field("hosts", "Nodes, like n[001-064]"), choice("metric", "Metric", metricOptions()),
      choice("state", "State", [["", "Any state"], ...HOST_STATES, ["suspect", "Suspect"]]),
      choice("order", "Order", [["", "By name"], ["highest", "Highest first"], ["lowest", "Lowest first"]])),
  ],
  async content({ api }) {
    const list = parameter("rows") ?? parameter("hosts");
    const metric = METRICS.find(({ name }) => name === (parameter("metric") ?? "cpu_busy_pct"));
    if (!metric) return empty("There is no such metric", "Choose one from the list above.");

    const { hosts } = await api.get("hosts", { hosts: list, suspect: wantsSuspects() ? 1 : null });
    if (hosts.length === 0 && wantsSuspects()) return empty("No node is suspect", "None did worse than its peers in the last 7 days.");
    if (hosts.length === 0)
      return list ? empty("No node has such a name", "Write whole names as Slurm does, like n[001-064],gpu1.") : noNodeHeard();

    const series = await askNodes(api, hosts, wantsSuspects() ? hostList(hosts.map(({ host_id }) => host_id)) : list,
      range(USUAL), metric.name);
    const rows = rowsOf(series, hosts, metric);
    if (rows.length === 0) return empty("No node is in this state");
    return [mapCard(series, rows, metric), listCard(series, rows, hosts, metric)];
  },
};
