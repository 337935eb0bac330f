// The list of jobs, with its search and roofline.

import { ApiError, orApiError } from "../api";
import { type Child, h } from "../dom";
import { counted, heldTime, number, percent } from "../format";
import { type Page, type View, whoseJobs } from "../page";
import { type Point, roofOf, roofline } from "../plots/roofline";
import type { Jobs, Result, Use } from "../replies";
import { jobAddress, jobColumns, jobTable, wholeId } from "../results";
import { address, changed, parameter } from "../route";
import { card, empty, key, link, rowsShown } from "../widgets";
import { filters, filtersInWords, selection } from "./jobs-filters";

const FIRST_ROWS = 25;
const MOST_POINTS = 1000;
const KEEP_MS = 60_000;

let kept: { search: string; until: number; reply: Jobs } | undefined;

/** The roofline's jobs are costly to fetch, so they are cached across updates and sorting. */
async function askLargest({ api }: View): Promise<Jobs> {
  const search = changed({ sort: null, reverse: null, jobs_rows: null });
  if (kept?.search === search && kept.until > performance.now()) return kept.reply;

  const reply = await api.get("jobs", { ...selection(), limit: MOST_POINTS, sort: "core_seconds" });
  kept = reply.has_more ? { search, until: performance.now() + KEEP_MS, reply } : undefined;
  return reply;
}

/** Every job that has had the id, whatever the period and the other filters. */
async function askById({ api }: View, id: string | undefined): Promise<Result[]> {
  const reply = id && await orApiError(api.get("jobs", { jobs: wholeId(id), fold: 1, limit: FIRST_ROWS }));
  return !reply || reply instanceof ApiError ? [] : [...reply.arrays ?? [], ...reply.jobs];
}

function rooflineCard({ jobs: all, has_more: isCut }: Jobs): Child {
  const placed = all.flatMap((job) => (job.roofline?.intensity ? [{ job, ...job.roofline }] : []));
  const most = Math.max(1, ...placed.map(({ job }) => job.core_seconds ?? 0));
  const [highest] = placed.flatMap((each) => roofOf(each) ?? []).sort((a, b) => b.gflops - a.gflops);
  const points = placed.map(({ job, gflops, nodes, intensity, how }): Point => ({
    title: `${job.id} ${job.name ?? ""} (${how})`, href: jobAddress(job.id, job.submitted),
    intensity: intensity ?? 0, gflops: gflops / nodes, isHollow: how === "shared",
    radius: 2.5 + 8 * Math.sqrt((job.core_seconds ?? 0) / most),
    tone: job.finding_names.length > 0 ? "amber" : "blue",
  })).sort((a, b) => b.radius - a.radius);
  const plot = roofline(points, highest, 340);

  return plot ? card("Roofline", [
    h("span", "", `${points.length < all.length ? `${number(points.length)} of ` : ""}the ${
      counted(all.length, isCut ? "largest job" : "job")}, sized by core-hours; hollow if the counters were shared`),
    h("span", "legend", key("blue", "No finding"), key("amber", "With findings"))], plot)
    : h("p", "caption", "There is no roofline, since none of these jobs has counts of arithmetic and memory traffic.");
}

function totalOf(total: Use | undefined): Child {
  if (!total?.core_seconds) return null;

  const used = Object.entries({ CPU: total.cpu_pct, memory: total.mem_pct, GPU: total.gpu_pct, time: total.time_pct })
    .flatMap(([name, share]) => (share === null ? [] : `${name} ${percent(share)}`));
  const wasted = Object.entries({ core: total.wasted_core_hours, GPU: total.wasted_gpu_hours })
    .flatMap(([name, held]) => (held ? heldTime(3600 * held, name) : []));
  return h("p", "caption total", `Those listed held ${heldTime(total.core_seconds, "core")}`,
    used.length > 0 && `; ${used.join(", ")}`, wasted.length > 0 && `; they wasted ${wasted.join(" and ")}`, ".");
}

function nothing({ unknown }: Jobs, role: string): Child {
  const options = [...new Set(unknown.map(({ option }) => option))];

  return empty("No job matches", options.length > 0 && `Check the spelling in these filters: ${options.join(", ")}.`,
    whoseJobs(role), selection().start !== undefined && link(changed({ range: "all", from: null, to: null }), "Look at all times"),
    link(address("jobs"), "Clear the search"));
}

export const jobs: Page = {
  tab: "jobs",
  title: () => "Jobs",
  controls: filters,
  async content(view) {
    const [search, sort] = [parameter("search"), parameter("sort") ?? "submitted"];
    const [listed, largest, byId] = await Promise.all([
      view.api.get("jobs", { ...selection(), sort, reverse: parameter("reverse"), total: 1, limit: rowsShown("jobs", FIRST_ROWS) }),
      askLargest(view), askById(view, search)]);

    return [
      filtersInWords(),
      byId.length > 0 && card(`With the id ${search}`, "at any time, whatever the other filters", jobTable("by_id", byId, jobColumns())),
      listed.jobs.length === 0 ? byId.length === 0 && nothing(listed, view.role) : [
        byId.length === 0 && rooflineCard(largest),
        card(`${largest.has_more ? "More than " : ""}${counted(largest.jobs.length, "job")}${
          byId.length > 0 ? " with that in the name" : ""}`, whoseJobs(view.role),
        jobTable("jobs", listed.jobs, jobColumns(), { first: FIRST_ROWS, sorted: sort, isCut: listed.has_more }),
        totalOf(listed.total))],
    ];
  },
};
