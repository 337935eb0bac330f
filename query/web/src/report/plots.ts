// A job's plots: its time series on each node, and its roofline.

import { type Child, h } from "../dom";
import { moment, unix } from "../format";
import { byName } from "../hostlist";
import { JOB_METRICS } from "../metrics";
import { type Chart, type Line, chart, hasValues } from "../plots/chart";
import { heatMap } from "../plots/heatmap";
import { type Point, roofOf, roofline } from "../plots/roofline";
import { timesOf, zoom, zoomOut } from "../range";
import { type Attempt, type NodeSeries, columnOf } from "../replies";
import { address, changed, parameter } from "../route";
import { type Tone, card, key, segments } from "../widgets";

const TONES: Tone[] = ["blue", "amber", "teal", "violet", "pink", "green", "red", "grey"];
const HEIGHT = 180;
const MOST_SAMPLE_POINTS = 400;

/** The metrics that have a time series. `figure` names the figure that says how it was obtained. */
const PLOTTED = JOB_METRICS.flatMap(({ key: figure, series, title, unit }) =>
  (series === undefined ? [] : [{ metric: series, title, unit, figure }]));

function rowsOf(series: NodeSeries, metric: string) {
  const [column, count] = [columnOf(series, metric), series.bucket_count];
  return series.nodes.map(({ host_id }, i) => ({ name: host_id, values: column.slice(i * count, (i + 1) * count) }));
}

/** A line for each node; with more nodes than colours, their least, median and greatest. */
function linesOf(series: NodeSeries, metric: string): Pick<Chart, "lines" | "shape"> {
  const lines = rowsOf(series, metric).map(({ name, values }, i): Line => ({ label: name, tone: TONES[i] ?? "grey", values }));
  if (lines.length <= TONES.length) return { lines };

  const sorted = timesOf(series).map((_, i) => lines.flatMap(({ values }) => values[i] ?? []).sort((a, b) => a - b));
  const median = (all: number[]) => ((all[all.length >> 1] ?? 0) + (all[(all.length - 1) >> 1] ?? 0)) / 2;
  return { shape: "band", lines: [
    { label: "Greatest", tone: "teal", values: sorted.map((all) => all.at(-1) ?? null) },
    { label: "Median", tone: "blue", values: sorted.map((all) => (all.length > 0 ? median(all) : null)) },
    { label: "Least", tone: "amber", values: sorted.map((all) => all[0] ?? null) }] };
}

/** A heat map with a row for each node, if there are too many for a line each. */
function mapCard(axis: NodeSeries, drawn: typeof PLOTTED): Child {
  const shown = drawn.find(({ metric }) => metric === parameter("metric")) ?? drawn[0];
  if (!shown || axis.nodes.length <= TONES.length) return null;

  const { metric, title, unit } = shown;
  const from = unix(axis.start_time);
  const during = { from, to: from + axis.bucket_count * axis.bucket_seconds };
  const rows = rowsOf(axis, metric).sort((a, b) => byName(a.name, b.name));
  const [first, end] = parameter("rows")?.split("-").map(Number) ?? [];
  const rowOf = (name?: string) => rows.findIndex((row) => row.name === name);
  const chosen = rows.slice(first, end);
  return card("Node by node",
    segments("Metric", drawn.map(({ metric: name, title: label }) => ({ label, href: changed({ metric: name }), isCurrent: name === metric }))),
    heatMap({
      title, unit, axis, rows: chosen.length > 0 ? chosen : rows, height: 400, fold: "mean", zoomOut,
      open: (name) => (location.hash = address("node", during, name)),
      zoom: (since, until, names) => zoom(since, until, { rows: `${rowOf(names[0])}-${rowOf(names.at(-1)) + 1}` }),
    }));
}

function samplePoints(series: NodeSeries): Point[] {
  const [traffic, times] = [columnOf(series, "mem_gb_per_s"), timesOf(series)];
  const every = Math.ceil(traffic.length / MOST_SAMPLE_POINTS);

  return columnOf(series, "gflops").flatMap((gflops, i): Point[] => (gflops && traffic[i] && i % every === 0 ? [{
    title: `${series.nodes[Math.floor(i / times.length)]?.host_id}, ${moment(times[i % times.length] ?? null)}`,
    gflops, intensity: gflops / traffic[i], radius: 2.5, tone: "grey",
  }] : []));
}

function rooflineCard({ roofline: whole }: Attempt, series: NodeSeries): Child {
  if (!whole?.intensity) return null;

  const mean: Point = {
    title: "The whole run", intensity: whole.intensity, gflops: whole.gflops / whole.nodes, radius: 7, tone: "blue",
  };
  return card("Roofline", [whole.how, h("span", "legend", key("blue", "Whole run"), key("grey", "Samples"))],
    roofline([...samplePoints(series), mean], roofOf(whole), HEIGHT));
}

export function plots(job: Attempt, series: Attempt["series"]): Child {
  if (!series) return null;

  const cpus = job.cpus && job.nodes ? job.cpus / job.nodes : null;
  const drawn = PLOTTED.filter(({ metric }) => hasValues(columnOf(series, metric)));
  return [
    h("div", "section", h("h2", "", "On each node"),
      series.coarse && h("span", "note", "drawn from the job's coarse profile"),
      h("span", "legend", linesOf(series, "cpus_busy").lines.map(({ tone, label }) => key(tone, label)))),
    h("div", "grid", drawn.map(({ metric, title, unit, figure }) => chart({
      title, unit, axis: series, height: HEIGHT, note: job.figures?.[figure]?.how, hidesLegend: true,
      top: unit === "%" ? 100 : unit === "CPUs" ? cpus : null, ...linesOf(series, metric),
    })), rooflineCard(job, series)),
    mapCard(series, drawn),
  ];
}
