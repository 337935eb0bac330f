// The overview's tiles: how full and how well used the cluster is, and its hosts and queue.

import { type Child, h } from "../dom";
import { GAP, counted, duration, number, percent } from "../format";
import { HOST_STATES, HOST_TONES } from "../hosts";
import { type Maybe, OUTCOMES, type Resource, type Stats } from "../replies";
import { address } from "../route";
import { bar, stackedBar, tile } from "../widgets";

export const RESOURCE_NAMES = { cores: "Cores", gpus: "GPUs" };

/** The share of hosts that can be silent without changing the use much. */
const FEW_SILENT = 0.01;

const share = (part: Maybe, whole: Maybe) => (part !== null && whole ? 100 * part / whole : null);

function allocatedTile(stats: Stats, resource: Resource): Child {
  const [total, allocated, down] = [stats[`total_${resource}`], stats[`allocated_${resource}`], stats[`down_${resource}`]];
  const label = `${RESOURCE_NAMES[resource]} allocated`;

  if (allocated === null) return null;
  if (!total) return tile(label, number(allocated), "Slurm has not listed how many there are");
  return tile(label, percent(share(allocated, total)), [
    `${number(allocated)} of ${number(total)}${down ? `, with ${number(down)} down` : ""}`,
    stackedBar([["Allocated", "blue", allocated], ["Free", null, total - allocated - (down ?? 0)], ["Down", "red", down ?? 0]]),
  ], address("reports", { by: "partition" }));
}

/** What is busy is measured on whole nodes and a little earlier, so it can pass what is allocated. */
function usedTile(stats: Stats, resource: Resource): Child {
  const [allocated, used] = [stats[`allocated_${resource}`], stats[`used_${resource}`]];
  const label = `${RESOURCE_NAMES[resource]} in use`;
  const href = address("top", { sort: resource === "gpus" ? "idle_gpus" : null });

  if (used === null) return tile(label, GAP, "no node has measured this lately");
  if (!allocated) return tile(label, number(used), "busy on the nodes that are heard");

  const use = Math.min(100, 100 * used / allocated);
  const silent = stats.host_counts.offline + stats.host_counts.never_heard;
  return tile(label, percent(use), [`${number(used)} busy, of ${number(allocated)} allocated`,
    silent > FEW_SILENT * (stats.total_hosts ?? 0) && `; maybe more, on ${counted(silent, "silent host")}`, bar(use, "green")], href);
}

export function resourceTiles(stats: Stats): Child {
  const hasGpus = Boolean(stats.total_gpus) || Boolean(stats.allocated_gpus) || stats.used_gpus !== null;
  const resources: Resource[] = hasGpus ? ["cores", "gpus"] : ["cores"];

  return h("div", "tiles lead", resources.map((resource) => [allocatedTile(stats, resource), usedTile(stats, resource)]));
}

function hostsTile({ host_counts: counts, online_hosts, total_hosts }: Stats): Child {
  if (total_hosts === null) return tile("Hosts online", GAP, "no node has reported");
  return tile("Hosts online", number(online_hosts), [
    `of ${number(total_hosts)}: ${number(counts.idle)} idle${counts.drained ? `, ${number(counts.drained)} drained` : ""}`,
    stackedBar(HOST_STATES.map(([state, label]) => [label, HOST_TONES[state], counts[state]])),
  ], address("nodes"));
}

function drainTile(stats: Stats): Child {
  const label = "Queue drains in";

  if (stats.stale) return tile(label, GAP, "the figures are out of date");
  if (stats.results_unsent === 0) return tile(label, "Empty", "nothing waits for resources");
  if (stats.throughput_per_hour === null) return tile(label, GAP, "too little history to tell");
  if (stats.drain_seconds === null) return tile(label, GAP, "nothing ended in the last hour");
  return tile(label, duration(stats.drain_seconds), "at this pace, with no new jobs");
}

export function queueTiles(stats: Stats): Child {
  const ended = OUTCOMES.reduce((sum, outcome) => sum + stats[`outcomes_${outcome}`], 0);

  return h("div", "tiles minor",
    hostsTile(stats),
    tile("Running", number(stats.results_in_progress), `${counted(stats.active_batches, "batch", "batches")} with work left`,
      address("jobs", { state: "running" })),
    tile("Waiting", number(stats.results_unsent), `and ${number(stats.results_inactive)} held or dependent`,
      address("jobs", { state: "pending" })),
    tile("Throughput", number(stats.throughput_per_hour), "jobs an hour, in the last hour"),
    drainTile(stats),
    tile("Succeeded", percent(share(stats.outcomes_success, ended)),
      `${number(stats.outcomes_success)} of ${number(ended)} ended in 24 h`));
}
