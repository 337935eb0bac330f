// The overview's plots over time.

import { type Child, h } from "../dom";
import { duration } from "../format";
import { chart } from "../plots/chart";
import { type Column, type Counter, OUTCOMES, type Resource, type Series } from "../replies";
import { OUTCOME_LOOKS } from "../results";
import { RESOURCE_NAMES } from "./tiles";

const STRIP = { height: 112, hidesTimes: true };

/** A bucket without samples holds nothing. */
function counter(series: Series, name: Counter): Column {
  return series[name].map((value, i) => (series.samples[i] ? value : null));
}

function less(a: Column, b: Column): Column {
  return a.map((value, i) => (value === null || b[i] == null ? null : value - b[i]));
}

function resourceChart(axis: Series, resource: Resource): Child {
  const lines = [
    { label: "In service", tone: "grey" as const, values: less(axis[`total_${resource}`], axis[`down_${resource}`]) },
    { label: "Allocated", tone: "blue" as const, values: axis[`allocated_${resource}`] },
    { label: "Busy", tone: "green" as const, values: axis[`used_${resource}`] },
  ].filter(({ values }) => values.some((value) => value !== null));

  return lines.some(({ values }) => values.some(Boolean))
    && chart({ ...STRIP, axis, lines, title: RESOURCE_NAMES[resource], unit: resource === "gpus" ? "GPUs" : "cores" });
}

export function charts(axis: Series): Child {
  const [online, idle] = [counter(axis, "online_hosts"), counter(axis, "idle_hosts")];

  return h("div", "card strips",
    resourceChart(axis, "cores"),
    resourceChart(axis, "gpus"),
    chart({ ...STRIP, axis, title: "Queue", unit: "jobs", shape: "stack", isWhole: true, lines: [
      { label: "Running", tone: "blue", values: counter(axis, "results_in_progress") },
      { label: "Waiting", tone: "amber", values: counter(axis, "results_unsent") },
      { label: "Held", tone: "grey", values: counter(axis, "results_inactive") }] }),
    chart({ ...STRIP, axis, title: "Hosts", unit: "hosts", shape: "stack", isWhole: true, lines: [
      { label: "With jobs", tone: "blue", values: less(online, idle) },
      { label: "Without jobs", tone: "teal", values: idle },
      { label: "Not online", tone: "grey", values: less(counter(axis, "total_hosts"), online) }] }),
    chart({ ...STRIP, axis, title: "Throughput", unit: "jobs/h", note: `mean of ${duration(axis.throughput_seconds)}`,
      lines: [{ label: "Ended", tone: "blue", values: axis.throughput_per_hour }] }),
    chart({ axis, height: 140, title: "Outcomes", unit: `jobs per ${duration(axis.bucket_seconds)}`, shape: "bars", isWhole: true,
      lines: OUTCOMES.map((outcome) => ({ ...OUTCOME_LOOKS[outcome], values: axis[`ended_${outcome}`] })) }));
}
