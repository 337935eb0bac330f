// A job's plots: its time series on each node, GPU and socket, and its roofline.

import { type Child, h } from "../dom";
import { moment, sentence, shortened, unix } from "../format";
import { byName, hostList } from "../hostlist";
import { JOB_METRICS } from "../metrics";
import { type Chart, type Line, chart, hasValues } from "../plots/chart";
import { type Heat, heatMap } from "../plots/heatmap";
import { type Point, roofOf, roofline } from "../plots/roofline";
import { timesOf, zoom, zoomOut } from "../range";
import { type Attempt, type JobSeries, type NodeSeries, columnOf } from "../replies";
import { address, change, changed, parameter } from "../route";
import { type Tone, card, key, link, notice, segments } from "../widgets";

const TONES: Tone[] = ["blue", "amber", "teal", "violet", "pink", "green", "red", "grey"];
/** The metrics that tell how fast a node or a part worked. */
const SPEEDS = /busy|gflops/;
const HEIGHT = 180;
const MOST_SAMPLE_POINTS = 400;

/** The metrics that have a time series. `figure` names the figure that says how it was obtained. */
const PLOTTED = JOB_METRICS.flatMap(({ key: figure, series, title, unit }) =>
  (series === undefined ? [] : [{ metric: series, title, unit, figure }]));

const PART_PLOTS = [
  { kind: "gpus", noun: "GPU", metrics: [["busy_pct", "Busy", "%"], ["sm_pct", "SMs busy", "%"],
    ["mem_used_bytes", "Memory", "bytes"], ["power_w", "Power", "W"]] },
  { kind: "sockets", noun: "socket", metrics: [["cpu_busy_pct", "CPU busy", "%"], ["gflops", "Arithmetic", "GFLOP/s"],
    ["mem_gb_per_s", "Memory traffic", "GB/s"], ["ipc", "Instructions", "per cycle"], ["clock_ghz", "Clock", "GHz"]] },
] as const;

/** The series of nodes, or of their parts, each with its name. */
interface Named {
  series: NodeSeries;
  names: string[];
}

/** A zoom into some sockets or GPUs, or else the filter that was typed. */
export const chosenNodes = () => parameter("nodes") ?? parameter("hosts");

function rowsOf({ series, names }: Named, metric: string) {
  const [column, count] = [columnOf(series, metric), series.bucket_count];
  return names.map((name, i) => ({ name, values: column.slice(i * count, (i + 1) * count) }));
}

/** A line for each; with more than there are colours, their least, median and greatest. */
function linesOf(named: Named, metric: string): Pick<Chart, "lines" | "shape"> {
  const lines = rowsOf(named, metric).map(({ name, values }, i): Line => ({ label: name, tone: TONES[i] ?? "grey", values }));
  if (lines.length <= TONES.length) return { lines };

  const sorted = timesOf(named.series).map((_, i) => lines.flatMap(({ values }) => values[i] ?? []).sort((a, b) => a - b));
  const median = (all: number[]) => ((all[all.length >> 1] ?? 0) + (all[(all.length - 1) >> 1] ?? 0)) / 2;
  return { shape: "band", lines: [
    { label: "Greatest", tone: "teal", values: sorted.map((all) => all.at(-1) ?? null) },
    { label: "Median", tone: "blue", values: sorted.map((all) => (all.length > 0 ? median(all) : null)) },
    { label: "Least", tone: "amber", values: sorted.map((all) => all[0] ?? null) }] };
}

function sectionHeading(title: string, note: Child, named: Named): Child {
  return h("div", "section", h("h2", "", title), note && h("span", "note", note),
    h("span", "legend", linesOf(named, "").lines.map(({ tone, label }) => key(tone, label))));
}

type Drawn = { metric: string; title: string; unit: string }[];

/** The speed in which a row lags most, or else the first metric. */
function mostTelling(named: Named, drawn: Drawn): Drawn[number] | undefined {
  const lag = (metric: string) => {
    const means = rowsOf(named, metric).map(({ values }) => values.filter((value) => value !== null))
      .flatMap((known) => (known.length > 0 ? known.reduce((a, b) => a + b) / known.length : []));
    return SPEEDS.test(metric) ? 1 - Math.min(...means) / Math.max(...means) || 0 : 0;
  };

  return drawn.map((each) => ({ each, lag: lag(each.metric) })).sort((a, b) => b.lag - a.lag)[0]?.each;
}

/** A heat map, if there are too many rows for a line each. The parameter of that name chooses its metric. */
function mapCard(heading: string, name: string, named: Named, drawn: Drawn,
  behaviour: (rows: Heat["rows"]) => Pick<Heat, "rows" | "noun" | "open" | "zoom">): Child {
  const shown = named.names.length > TONES.length &&
    (drawn.find(({ metric }) => metric === parameter(name)) ?? mostTelling(named, drawn));
  if (!shown) return null;

  return card(heading,
    segments("Metric", drawn.map(({ metric, title }) => ({ label: title, href: changed({ [name]: metric }), isCurrent: metric === shown.metric }))),
    heatMap({ ...shown, axis: named.series, height: 400, fold: SPEEDS.test(shown.metric) ? "least" : "mean", zoomOut,
      ...behaviour(rowsOf(named, shown.metric).sort((a, b) => byName(a.name, b.name))) }));
}

function nodeMap(named: Named, drawn: Drawn): Child {
  const from = unix(named.series.start_time);
  const during = { from, to: from + named.series.bucket_count * named.series.bucket_seconds };

  return mapCard("Node by node", "metric", named, drawn, (rows) => {
    const chosen = rows.slice(...parameter("rows")?.split("-").map(Number) ?? []);
    const rowOf = (name?: string) => rows.findIndex((row) => row.name === name);

    return {
      rows: chosen.length > 0 ? chosen : rows,
      open: (name) => (location.hash = address("node", during, name)),
      zoom: (since, until, names) => zoom(since, until, { rows: `${rowOf(names[0])}-${rowOf(names.at(-1)) + 1}` }),
    };
  });
}

function partPlots(whole: JobSeries, { kind, noun, metrics }: (typeof PART_PLOTS)[number]): Child {
  const { start_time, bucket_seconds, bucket_count, parts: { [kind]: parts } } = whole;
  const names = parts.nodes.map(({ host_id, part }) => `${host_id} ${noun} ${part}`);
  const named = { series: { ...parts, start_time, bucket_seconds, bucket_count }, names };
  const drawn = metrics.map(([metric, title, unit]) => ({ metric, title, unit })).filter(({ metric }) => hasValues(columnOf(named.series, metric)));
  const hostsOf = (chosen: string[]) => hostList([...new Set(chosen.flatMap((name) => parts.nodes[names.indexOf(name)]?.host_id ?? []))]);

  return drawn.length > 0 && [
    sectionHeading(`On each ${noun}`, parts.nodes.some(({ how }) => how === "shared") && "other jobs ran on some of them too", named),
    h("div", "grid", drawn.map(({ metric, title, unit }) => chart({
      title: `${title}, by ${noun}`, unit, axis: named.series, height: HEIGHT, hidesLegend: true,
      top: unit === "%" ? 100 : null, ...linesOf(named, metric),
    }))),
    mapCard(`${sentence(noun)} by ${noun}`, `${kind}_metric`, named, drawn, (rows) => ({
      rows, noun, open: (name) => change({ nodes: hostsOf([name]), rows: null }),
      zoom: (since, until, chosen) => zoom(since, until, { nodes: hostsOf(chosen), rows: null }),
    })),
  ];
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

export function plots(job: Attempt): Child {
  const { series } = job;
  if (!series) return null;
  if (series.nodes.length === 0) return notice("amber", "None of the chosen nodes measured this job. ", link(changed({ hosts: null, nodes: null }), "Show all its nodes"));

  const named = { series, names: series.nodes.map(({ host_id }) => host_id) };
  const cpus = job.cpus && job.nodes ? job.cpus / job.nodes : null;
  const drawn = PLOTTED.filter(({ metric }) => hasValues(columnOf(series, metric)));
  return [
    sectionHeading("On each node", [chosenNodes() && `only ${shortened(chosenNodes() ?? "")}`,
      series.coarse && "drawn from the job's coarse profile"].filter(Boolean).join("; "), named),
    h("div", "grid", drawn.map(({ metric, title, unit, figure }) => chart({
      title, unit, axis: series, height: HEIGHT, note: job.figures[figure]?.how, hidesLegend: true,
      top: unit === "%" ? 100 : unit === "CPUs" ? cpus : null, ...linesOf(named, metric),
    })), rooflineCard(job, series)),
    nodeMap(named, drawn),
    PART_PLOTS.map((each) => partPlots(series, each)),
    series.parts.too_large && notice("blue",
      "It has too many samples to plot each socket and GPU. Zoom in, or choose some nodes at the top of the page."),
  ];
}
