// A plot over time. The plots of a page share one cursor, and a null is a break in the line.

import uPlot from "uplot";
import { type Child, h } from "../dom";
import { amount, moment, scale } from "../format";
import { timesOf, zoom, zoomOut } from "../range";
import type { Axis, Column } from "../replies";
import { type Tone, card, empty, key } from "../widgets";
import { type Cursor, colour, cursorOf, font, hideTip, showTip, surface, tickLabels, timeLabel } from "./surface";

export interface Line {
  label: string;
  tone: Tone;
  values: Column;
}

export interface Chart {
  title: string;
  note?: string;
  unit: string;
  axis: Axis;
  lines: Line[];
  /** A band lies between the first and the last line. */
  shape?: "stack" | "bars" | "band";
  /** The axis reaches at least this far. */
  top?: number | null;
  isWhole?: boolean;
  hidesLegend?: boolean;
  /** For a plot above another, whose time axis serves both. */
  hidesTimes?: boolean;
  height?: number;
}

const isStacked = (chart: Chart) => chart.shape === "stack" || chart.shape === "bars";

export const hasValues = (values: Column) => values.some((value) => value !== null);

/** Stacked lines are given from the top down, so that each is painted over the one above. */
function layers(chart: Chart): Line[] {
  let below: Column = [];

  return !isStacked(chart) ? chart.lines : chart.lines.map((line) => {
    below = line.values.map((value, i) => (value === null ? null : value + (below[i] ?? 0)));
    return { ...line, values: below };
  }).reverse();
}

/** A value between two gaps is drawn as a point, since it has no line. */
function lonely(values: Column): number[] {
  return values.flatMap((value, i) =>
    (value !== null && values[i - 1] == null && values[i + 1] == null ? [i] : []));
}

function styleOf(chart: Chart, line: Line): uPlot.Series {
  const stroke = colour(line.tone);
  const points = { show: false, size: 5, fill: stroke, filter: () => lonely(line.values) };

  if (chart.shape === "bars")
    return { width: 0, stroke, fill: stroke, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.8, 40] }) };
  if (chart.shape === "stack") return { width: 1.5, stroke, points, fill: `${stroke}40` };
  return { width: 1.5, stroke, points, fill: chart.lines.length === 1 ? `${stroke}22` : undefined };
}

function bandsOf(chart: Chart): uPlot.Band[] {
  if (chart.shape === "band") return [{ series: [1, chart.lines.length], fill: `${colour("blue")}22` }];
  return chart.shape === "stack" ? chart.lines.slice(1).map((_, i) => ({ series: [i + 1, i + 2] })) : [];
}

function axesOf(chart: Chart, unit: string): uPlot.Axis[] {
  const common = { stroke: colour("muted"), font: font(), ticks: { show: false }, gap: 6 };
  const grid = { stroke: colour("line"), width: 1 };
  const wholeSteps = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));

  return [
    { ...common, size: chart.hidesTimes ? 8 : 26, space: 76, grid,
      values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => (chart.hidesTimes ? "" : timeLabel(tick, step))) },
    { ...common, size: 48, space: 24, label: unit, labelFont: font(), labelSize: 14,
      grid, values: (_plot, ticks) => tickLabels(ticks),
      ...(chart.isWhole && { incrs: wholeSteps }) },
  ];
}

function tell(chart: Chart, plot: uPlot, element: HTMLElement): void {
  const { idx, left = -1, top = 0 } = plot.cursor;
  const isReadByKeys = element === document.activeElement && cursorOf(chart.title).time !== undefined;
  if (!isReadByKeys && !element.matches(":hover")) return;
  if (idx == null || left < 0) return hideTip();

  showTip(plot.over, left, top, moment(timesOf(chart.axis)[idx] ?? null, chart.axis.bucket_seconds < 60),
    chart.lines.map(({ tone, label, values }) =>
      [key(tone, label), values[idx] == null ? "not measured" : amount(values[idx], chart.unit)]));
}

function draw(chart: Chart, element: HTMLElement, width: number, height: number): uPlot {
  const lines = layers(chart);
  const greatest = Math.max(chart.top ?? 0, ...lines.map(({ values }) => Math.max(...values.map(Number))));
  const { divisor, unit } = scale(chart.unit, greatest);
  const bucket = chart.axis.bucket_seconds;
  const times = timesOf(chart.axis);
  const start = times[0] ?? 0;

  return new uPlot({
    width, height, padding: [10, 18, 0, 0], legend: { show: false },
    scales: {
      x: { range: [start, start + times.length * bucket] },
      y: { range: [0, (greatest / divisor || 1) * (greatest === chart.top ? 1 : 1.08)] },
    },
    axes: axesOf(chart, unit),
    series: [{}, ...lines.map((line) => styleOf(chart, line))],
    bands: bandsOf(chart),
    cursor: {
      y: false, drag: { x: true, y: false, setScale: false, dist: 6 },
      sync: { key: "time", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
    },
    hooks: {
      setCursor: [(plot) => tell(chart, plot, element)],
      setSelect: [(plot) => {
        const { left, width: across } = plot.select;
        if (across > 0) zoom(plot.posToVal(left, "x"), plot.posToVal(left + across, "x"));
      }],
    },
  }, [
    times.map((time) => time + bucket / 2),
    ...lines.map(({ values }) => values.map((value) => (value === null ? null : value / divisor))),
  ], element);
}

function point(plot: uPlot, time: number): void {
  plot.setCursor({ left: Math.max(0, plot.valToPos(time, "x")), top: 10 });
}

function onKey(plot: uPlot, cursor: Cursor, event: KeyboardEvent): void {
  const times = plot.data[0];
  const index = plot.cursor.idx ?? (cursor.time === undefined ? times.length - 1 : plot.valToIdx(cursor.time));
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const { min = 0, max = 0 } = plot.scales.x ?? {};

  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (step) {
    const to = Math.max(0, Math.min(times.length - 1, index + step * (event.shiftKey ? 10 : 1)));
    point(plot, (cursor.time = times[to] ?? 0));
  } else if (event.key === "+" || event.key === "=") {
    const middle = times[index] ?? max;
    zoom((min + middle) / 2, (middle + max) / 2);
  } else if (event.key === "-") {
    zoomOut();
  } else {
    return;
  }
  event.preventDefault();
}

export function chart(spec: Chart): Child {
  if (!spec.lines.some(({ values }) => hasValues(values)))
    return card(spec.title, spec.note, empty("Nothing was measured in this range"));

  const height = spec.height ?? 170;
  const element: HTMLElement = surface(`${spec.title} over time, in ${spec.unit}`, height, (width) => {
    const plot = draw(spec, element, width, height);
    const cursor = cursorOf(spec.title);

    // A new plot has its scales after a microtask.
    queueMicrotask(() => cursor.time !== undefined && element === document.activeElement && point(plot, cursor.time));
    element.onkeydown = (event) => onKey(plot, cursor, event);
    element.ondblclick = zoomOut;
    return () => plot.destroy();
  });
  return card(spec.title, [spec.note && h("span", "", spec.note), spec.lines.length > 1 && !spec.hidesLegend &&
    h("span", "legend", spec.lines.map(({ tone, label }) => key(tone, label)))], element);
}
