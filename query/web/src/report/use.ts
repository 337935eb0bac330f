// The tiles of a job's resource use. Each says how its figure was obtained.

import { type Child, h } from "../dom";
import { amount, bytes, duration, number, percent } from "../format";
import { JOB_METRICS } from "../metrics";
import type { Attempt, Figure, Maybe } from "../replies";
import { bar, tile } from "../widgets";

const GOOD_COVERAGE_PCT = 95;

function how({ how: word, coverage_pct: coverage }: Figure): Child {
  return h("span", "how", word,
    coverage !== null && coverage < GOOD_COVERAGE_PCT && `, in ${percent(coverage)} of the time`);
}

function shareTile(label: string, share: Maybe, detail: string, figure?: Figure): Child {
  return tile(label, percent(share), [detail, share !== null && bar(share, "blue"), figure && how(figure)]);
}

function metricTile(label: string, figure: Figure | null | undefined, unit: string): Child {
  if (!figure) return null;

  const detail = figure.peak_pct != null ? `${percent(figure.peak_pct)} of the peak`
    : figure.bytes != null ? `${bytes(figure.bytes)} in all`
      : figure.total != null ? `${amount(figure.total, unit.replace(/\/s$/, ""))} in all`
        : figure.joules != null && `${amount(figure.joules / 3600, "Wh")} in all`;
  return tile(label, amount(figure.value, unit), [detail, how(figure)]);
}

export function use(job: Attempt): Child {
  const figures = job.figures ?? {};
  const { cores_busy: cores, peak_used_bytes: memory, gpu_busy_pct: gpu } = figures;
  const need = job.memory_need;
  const of = (text: string, isKnown: unknown) => (isKnown ? ` of ${text}` : "");

  return [
    h("div", "tiles",
      cores && shareTile("CPU", job.cpu_pct, `${number(cores.value)}${of(number(cores.peak), cores.peak)} cores`, cores),
      memory && shareTile("Memory", job.mem_pct,
        need?.is_wide ? `needed ${bytes(need.low_bytes)} to ${bytes(need.high_bytes)} on its fullest node`
          : `${bytes(memory.value)}${of(bytes(memory.peak), memory.peak)} at its peak`, memory),
      gpu && shareTile("GPU", job.gpu_pct, "of the time a kernel ran", gpu),
      job.time_pct === null ? tile("Time", duration(job.elapsed_seconds), "with no known limit")
        : shareTile("Time", job.time_pct, `${duration(job.whole_seconds ?? job.elapsed_seconds)} of ${duration(job.time_limit_s)}`)),
    h("div", "tiles minor",
      JOB_METRICS.map(({ key, title, unit, hasTile }) => hasTile && metricTile(title, figures[key], unit))),
  ];
}
