// The time range of a view: range=6h up to now, or from and to in Unix seconds.

import { type Child, h } from "./dom";
import { moment, unix } from "./format";
import type { Axis } from "./replies";
import { type Parameters, change, changed, parameter } from "./route";
import { link, segments } from "./widgets";

const PRESETS = new Map([["15m", 900], ["1h", 3600], ["3h", 10800], ["6h", 21600], ["24h", 86400],
  ["7d", 604800], ["30d", 2592000], ["365d", 31536000]]);
const BUCKETS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 300, 600, 900, 1200, 1800, 3600, 7200,
  10800, 21600, 43200, 86400];

/** `rows` is a zoom into a map of nodes, and `nodes` into a job's map of sockets or GPUs. */
export const UNZOOMED = { from: null, to: null, rows: null, nodes: null };

export interface Range {
  start: string;
  end: string;
  seconds: number;
}

export function zoomed(): Range | undefined {
  const [from, to] = [Number(parameter("from")), Number(parameter("to"))];
  return to > from ? { start: String(from), end: String(to), seconds: to - from } : undefined;
}

export function preset(usual: string): string {
  const asked = parameter("range") ?? usual;
  return PRESETS.has(asked) ? asked : usual;
}

export function range(usual: string): Range {
  const seconds = PRESETS.get(preset(usual)) ?? 3600;
  return zoomed() ?? { start: `now-${seconds}s`, end: "now", seconds };
}

/** For a link to another page over the same time. */
export function sameRange(): Parameters {
  return { range: parameter("range"), from: parameter("from"), to: parameter("to") };
}

export function zoom(from: number, to: number, more: Parameters = {}): void {
  change({ from: Math.floor(from), to: Math.ceil(to), ...more });
}

export function zoomOut(): void {
  change(UNZOOMED);
}

/** The finest round bucket of which the range, rounded outwards, has at most so many. */
export function bucketFor(seconds: number, most: number, least: number): number {
  const wanted = Math.max(least, seconds / Math.max(most - 1, 1));
  return BUCKETS.find((bucket) => bucket >= wanted) ?? Math.ceil(wanted / 86400) * 86400;
}

export function timesOf(axis: Axis): number[] {
  const start = unix(axis.start_time);
  return Array.from({ length: axis.bucket_count }, (_, i) => start + i * axis.bucket_seconds);
}

export function zoomChip(): Child {
  const shown = zoomed();
  const parts = [shown && `${moment(Number(shown.start))} to ${moment(Number(shown.end))}`,
    (parameter("rows") ?? parameter("nodes")) && "some nodes"].filter(Boolean);

  return parts.length > 0 && h("a", { class: "chip", href: changed(UNZOOMED), title: "Zoom out" }, `${parts.join(", ")} ✕`);
}

/** Marks figures of the present, such as "These tiles", on a page that is zoomed into the past. */
export function presentNote(what: string): Child {
  const shown = zoomed();
  const now = parameter("now");

  return shown && now !== shown.end && Number(shown.end) < Date.now() / 1000 && h("p", "note present",
    `${what} show ${now ? "the time above" : "the present"}, not the chosen period. `,
    link(changed({ now: shown.end }), `Show them as of ${moment(Number(shown.end))}`));
}

/** A range that came along from another page is offered too. The page itself answers for `all`. */
export function rangePicker(usual: string, offered = ["15m", "1h", "3h", "6h", "24h", "7d", "30d"]) {
  const current = offered.find((name) => name === parameter("range")) ?? preset(usual);
  const names = [...PRESETS.keys(), "all"].filter((name) => offered.includes(name) || name === current);

  return [zoomChip(), segments("Time range", names.map((name) => ({
    label: name === "all" ? "All" : name,
    href: changed({ range: name, from: null, to: null }),
    isCurrent: !zoomed() && name === current,
  })))];
}
