// Two runs side by side, with the change in each figure.

import { type Child, h } from "../dom";
import { GAP, amount, duration, hours, number, percent } from "../format";
import { JOB_METRICS } from "../metrics";
import type { Attempt, Maybe } from "../replies";
import { jobLink, stateBadge } from "../results";
import { changed } from "../route";
import { card, link, table } from "../widgets";
import { wholeRun } from "./use";

/** A title, the cells of both runs, and the change. */
type Row = [string, Child, Child, Child?];
type Reading = (job: Attempt) => { value: Maybe | undefined; text: string; how?: string };

const plain = (get: (job: Attempt) => Maybe | undefined, format: (value: Maybe | undefined) => string): Reading =>
  (job) => ({ value: get(job), text: format(get(job)) });

/** A rate is compared by its sum over the run. */
function metricReading(key: string, unit: string): Reading {
  return ({ figures: { [key]: figure } }) => {
    const [value, shownUnit] = (figure && wholeRun(figure, unit)) ?? [figure?.value, unit];
    return { value, text: amount(value, shownUnit), how: figure?.how };
  };
}

const READINGS: [string, Reading][] = [
  ["Nodes", plain((job) => job.nodes, number)], ["CPUs", plain((job) => job.cpus, number)],
  ["GPUs", plain((job) => job.gpus, number)], ["Time", plain((job) => job.started === null ? null : job.elapsed_seconds, duration)],
  ["Core-hours", plain((job) => job.core_seconds, hours)],
  ...JOB_METRICS.map(({ key, title, unit }): [string, Reading] =>
    [unit === "W" ? title.replace("Power", "Energy").replace("power", "energy") : title, metricReading(key, unit)]),
  ["Coverage", plain((job) => job.coverage_pct, percent)],
];

function change(from: Maybe | undefined, to: Maybe | undefined): Child {
  if (!from || to == null) return "";

  const pct = Math.round(100 * Math.abs(to / from - 1));
  return pct > 0 && h(pct >= 10 ? "b" : "span", "", `${to > from ? "+" : "−"}${number(pct)}%`);
}

function figureRow([title, read]: [string, Reading], one: Attempt, other: Attempt): Row[] {
  const [a, b] = [read(one), read(other)];
  const cell = ({ text, how }: typeof a) => [text, how && how !== "measured" && h("span", "note", ` (${how})`)];

  return a.value || b.value || title === "Coverage" ? [[title, cell(a), cell(b), change(a.value, b.value)]] : [];
}

function findingsOf({ findings, wasted_core_hours }: Attempt): string {
  return findings.map(({ title }) => title).join("; ") || (wasted_core_hours === null ? "not checked" : "none");
}

/** Of the other job, the last attempt that started, or else its first. */
export function comparison(job: Attempt, others: Attempt[]): Child {
  const other = others.findLast(({ started }) => started !== null) ?? others[0];
  if (!other) return null;

  const both = (title: string, cell: (side: Attempt) => Child): Row => [title, cell(job), cell(other)];
  return card(`Compared with job ${other.id}`, link(changed({ compare: null }), "End the comparison"), table<Row>("comparison", [
    both("Job", jobLink), both("Name", ({ name }) => h("bdi", "", name || GAP)), both("State", stateBadge),
    ...READINGS.flatMap((reading) => figureRow(reading, job, other)), both("Findings", findingsOf),
  ], [
    { title: "Figure", cell: (row) => row[0], kind: "prose" }, { title: "This run", cell: (row) => row[1], kind: "prose" },
    { title: "The other", cell: (row) => row[2], kind: "prose" }, { title: "Change", cell: (row) => row[3] ?? "", kind: "number" },
  ], { first: Infinity }));
}
