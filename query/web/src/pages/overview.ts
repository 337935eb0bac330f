// The first page: the cluster's counters and their plots.

import { orApiError, ApiError } from "../api";
import { type Child, h, styled } from "../dom";
import { GAP, counted, duration, moment, number, percent, words } from "../format";
import { type Page, whoseJobs } from "../page";
import { chart } from "../plots/chart";
import { counter, gains, pace, throughput } from "../queue";
import { bucketFor, range, rangePicker, zoomed } from "../range";
import { OUTCOMES, type Series, type Stats } from "../replies";
import { OUTCOME_LOOKS, jobColumns } from "../results";
import { address, changed, parameter } from "../route";
import { type Tone, card, empty, link, notice, table, tile } from "../widgets";

const USUAL = "6h";
const WINDOW_BUCKETS = 6;

export const HOST_TONES = {
  busy: "blue", idle: "teal", drained: "amber", offline: "red", never_heard: "grey",
} satisfies Record<keyof Stats["host_states"], Tone>;

function hostsTile(stats: Stats): Child {
  const states = (Object.keys(HOST_TONES) as (keyof typeof HOST_TONES)[])
    .map((state) => ({ state, count: stats.host_states[state].length })).filter(({ count }) => count > 0);

  return tile("Hosts online", number(stats.online_hosts), [
    `of ${number(stats.total_hosts)}, ${number(stats.idle_hosts)} idle`,
    h("span", "bar parts", states.map(({ state, count }) => styled(
      h("span", { class: HOST_TONES[state], title: `${words(state)}: ${number(count)}` }), { flex: `${count} 0 3px` }))),
  ], address("nodes"));
}

function drainTile(stats: Stats, perHour: number | null): Child {
  const label = "Queue drains in";

  if (stats.stale) return tile(label, GAP, "the figures are out of date");
  if (stats.results_unsent === 0) return tile(label, "Empty", "nothing waits for resources");
  if (perHour === null) return tile(label, GAP, "too little history to tell");
  if (perHour <= 0) return tile(label, GAP, "nothing ended in the last hour");
  return tile(label, duration(Math.ceil(stats.results_unsent / perHour * 60) * 60),
    "at this pace, with no new jobs");
}

function tiles(stats: Stats, perHour: number | null): Child {
  const ended = OUTCOMES.reduce((sum, outcome) => sum + stats[`outcomes_${outcome}`], 0);

  return h("div", "tiles",
    hostsTile(stats),
    tile("Running", number(stats.results_in_progress), `${counted(stats.active_batches, "batch", "batches")} with work left`,
      address("jobs", { state: "running" })),
    tile("Waiting", number(stats.results_unsent), `and ${number(stats.results_inactive)} held or dependent`,
      address("jobs", { state: "pending" })),
    tile("Throughput", number(perHour), "jobs an hour, in the last hour"),
    drainTile(stats, perHour),
    tile("Succeeded", percent(ended ? 100 * stats.outcomes_success / ended : null),
      `${number(stats.outcomes_success)} of ${number(ended)} ended in 24 h`));
}

function charts(axis: Series): Child {
  const [online, idle, total] = [counter(axis, "online_hosts"), counter(axis, "idle_hosts"), counter(axis, "total_hosts")];
  const less = (a: typeof online, b: typeof online) =>
    a.map((value, i) => (value === null || b[i] == null ? null : value - b[i]));
  const strip = { axis, height: 112, hidesTimes: true };

  return h("div", "card strips",
    chart({ ...strip, title: "Queue", unit: "jobs", shape: "stack", isWhole: true, lines: [
      { label: "Running", tone: "blue", values: counter(axis, "results_in_progress") },
      { label: "Waiting", tone: "amber", values: counter(axis, "results_unsent") },
      { label: "Held", tone: "grey", values: counter(axis, "results_inactive") }] }),
    chart({ ...strip, title: "Hosts", unit: "hosts", shape: "stack", isWhole: true, lines: [
      { label: "Busy", tone: "blue", values: less(online, idle) },
      { label: "Idle", tone: "teal", values: idle },
      { label: "Not online", tone: "grey", values: less(total, online) }] }),
    chart({ ...strip, title: "Throughput", unit: "jobs/h", note: `mean of ${duration(WINDOW_BUCKETS * axis.bucket_seconds)}`,
      lines: [{ label: "Ended", tone: "blue", values: throughput(axis, WINDOW_BUCKETS) }] }),
    chart({ axis, height: 140, title: "Outcomes", unit: `jobs per ${duration(axis.bucket_seconds)}`, shape: "bars", isWhole: true,
      lines: OUTCOMES.map((outcome) =>
        ({ ...OUTCOME_LOOKS[outcome], values: gains(counter(axis, `outcomes_${outcome}`)) })) }));
}

/** A new store gets a shorter default range, so that its first minutes are visible. */
function isJustStarted({ samples, bucket_seconds }: Series): boolean {
  const first = samples.findIndex(Boolean);
  return !parameter("range") && !zoomed() && first >= 0 && (samples.length - first) * bucket_seconds <= 900;
}

export const overview: Page = {
  tab: "",
  title: () => "Overview",
  controls: () => rangePicker(USUAL),
  async content({ api, role }) {
    const { start, end, seconds } = range(USUAL);
    const [stats, series, lastHour, running] = await Promise.all([
      api.get("stats"),
      api.get("series", { start, end, bucket: bucketFor(seconds, 121, 60) }),
      api.get("series", { start: "now-62m", end: "now", bucket: 60 }),
      orApiError(api.get("jobs", { state: "running", sort: "core_seconds", limit: 8 })),
    ]);

    if (stats.sampled_at === null)
      return empty("No node has reported yet", ["Start ", h("code", "", "gridlogd"), " on a node, or load your history with ",
        h("code", "", "gridlog import"), ". This page then fills by itself."]);
    if (isJustStarted(series)) location.replace(changed({ range: "15m" }));
    return [
      stats.stale && notice("amber", `Nothing has been heard since ${moment(stats.sampled_at)}, and the queue is shown as it was then. `,
        link(address("health"), "Check the pipeline")),
      tiles(stats, pace(lastHour)),
      charts(series),
      !(running instanceof ApiError) && running.jobs.length > 0 && card("Largest running jobs",
        [whoseJobs(role), link(address("jobs"), "All jobs")], table("jobs", running.jobs, jobColumns("submitted", "state"))),
    ];
  },
};
