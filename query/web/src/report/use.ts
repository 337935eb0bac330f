// The tiles of a job's resource use. Each says how its figure was obtained.

import { type Child, h } from "../dom";
import { amount, bytes, counted, duration, number, percent } from "../format";
import { JOB_METRICS } from "../metrics";
import type { Attempt, Figure, Maybe } from "../replies";
import { bar, tile } from "../widgets";
import { timeLimit } from "./identity";

const GOOD_COVERAGE_PCT = 95;

const line = (text: Child) => text && h("span", "line", text);

function how({ how: word, coverage_pct: coverage }: Figure): Child {
  return h("span", "how", word,
    coverage !== null && coverage < GOOD_COVERAGE_PCT && `, in ${percent(coverage)} of the time`);
}

function shareTile(label: string, share: Maybe, detail: Child[], figure?: Figure | null): Child {
  return tile(label, percent(share), [detail.map(line), share !== null && bar(share, "blue"), figure && how(figure)]);
}

/** The sum of a rate over the run, with its unit. */
export function wholeRun({ bytes: inBytes, joules, total }: Figure, unit: string): [number, string] | undefined {
  return inBytes != null ? [inBytes, "bytes"] : joules != null ? [joules / 3600, "Wh"]
    : total != null ? [total, unit.replace(/\/s$/, "")] : undefined;
}

function metricTile(label: string, figure: Figure | null | undefined, unit: string): Child {
  if (!figure) return null;

  const sum = wholeRun(figure, unit);
  return tile(label, amount(figure.value, unit), [
    line(figure.peak_pct != null && `${percent(figure.peak_pct)} of the peak`),
    line(sum && `${amount(...sum)} in all`),
    line(figure.scope && `for ${figure.scope === "packages" ? "the CPUs" : `whole ${figure.scope}`}`), how(figure)]);
}

function cpuTile({ figures: { cores_busy: cores }, measured, accounting, cpu_pct }: Attempt): Child {
  const times = [measured?.cpu_seconds, accounting?.cpu_us && accounting.cpu_us / 1e6].flatMap((each) => each ?? []);
  const time = times.length > 0 && duration(Math.max(...times));

  if (!cores) return time && tile("CPU", time, "of CPU time at least, by accounting");
  return shareTile("CPU", cpu_pct, [cores.nodes === null ? time && `${time} of CPU time`
    : cores.peak ? `${number(cores.value)} of ${counted(cores.peak, "core")}` : `${number(cores.value)} CPUs busy`], cores);
}

function memoryTile({ figures: { peak_used_bytes: peak }, memory_need: need, accounting, mem_pct, mem_bytes, nodes }: Attempt): Child {
  const ofTask = accounting?.task_rss_peak_bytes;
  if (!peak) return ofTask != null && tile("Memory", bytes(ofTask), "in its largest task, by accounting");

  const of = (given?: Maybe) => (given ? ` of ${bytes(given)}` : "");
  const perNode = mem_bytes && nodes && mem_bytes / nodes;
  const used = bytes(peak.value);
  return shareTile("Memory", mem_pct, peak.nodes === null && peak.how !== "accounting" ? [`${used} in its largest process`]
    : need?.is_wide ? [`at least ${used}`,
      `needed ${bytes(need.low_bytes)} to ${bytes(need.high_bytes)}${of(perNode)}${nodes && nodes > 1 ? " on its fullest node" : ""}`]
      : [`${used}${of(peak.peak ?? (perNode && peak.nodes && perNode * peak.nodes))} at its peak`], peak);
}

function gpuHealth({ gpu }: Attempt): Child[] {
  const share = (value: Maybe | undefined, words: string) => (value ?? 0) >= 1 && `${percent(value)} of the time ${words}`;

  return [gpu?.xids ? counted(gpu.xids, "Xid event") : null,
    gpu?.ecc_errors ? counted(gpu.ecc_errors, "uncorrected memory error") : null,
    share(gpu?.slowed_pct, "slowed by heat or the power brake"), share(gpu?.capped_pct, "at its power limit")];
}

function gpuTile(job: Attempt): Child {
  const { gpu_busy_pct: busy, gpu_mem_bytes: memory } = job.figures;
  const part = job.gpu?.figures_of;
  const held = part === "processes" ? "its processes" : job.gpus && counted(job.gpus, part === "instances" ? "MIG slice" : "card");

  return Boolean(busy ?? memory ?? job.gpus) && shareTile("GPU", job.gpu_pct, [
    busy ? "of the time a kernel ran" : memory ? "use not known" : "not measured",
    [held, memory && `${bytes(memory.value)} of GPU memory`].filter(Boolean).join(", "), ...gpuHealth(job),
  ], busy ?? memory);
}

function timeTile(job: Attempt): Child {
  const ran = duration(Math.max(job.elapsed_seconds ?? 0, job.whole_seconds ?? 0));
  const limit = timeLimit(job);

  // Slurm ends a job some seconds past its limit.
  return job.time_pct === null ? tile("Time", ran, limit ? `its limit is ${limit}` : "with no known limit")
    : shareTile("Time", ran === limit ? 100 : job.time_pct, [`${ran} of ${limit}`]);
}

export function use(job: Attempt): Child {
  return [
    h("div", "tiles", cpuTile(job), memoryTile(job), gpuTile(job), timeTile(job)),
    h("div", "tiles minor",
      JOB_METRICS.map(({ key, title, unit, hasTile }) => hasTile && metricTile(title, job.figures[key], unit))),
  ];
}
