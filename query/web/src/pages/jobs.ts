// The list of jobs, with its search and roofline.

import type { Api } from "../api";
import { type Child, h } from "../dom";
import { counted, number } from "../format";
import { type Page, whoseJobs } from "../page";
import { type Point, roofOf, roofline } from "../plots/roofline";
import { range, rangePicker } from "../range";
import type { Replies, Result } from "../replies";
import { jobAddress, jobColumns } from "../results";
import { type Parameters, address, changed, parameter } from "../route";
import { card, choice, empty, field, key, link, rowsShown, table } from "../widgets";

const USUAL = "24h";
const FIRST_ROWS = 25;
const MOST_POINTS = 1000;
const KEEP_MS = 60_000;

/** Text is found anywhere in a name, unless it has a wildcard of its own. */
function pattern(text: string | undefined): string | undefined {
  return text === undefined || /[*?]/.test(text) ? text : `*${text.replace(/[[\]\\]/g, "\\$&")}*`;
}

function ask(api: Api, more: Parameters) {
  const { start, end } = range(USUAL);
  const same = Object.fromEntries(["user", "account", "state", "finding", "sort", "reverse"]
    .map((name) => [name, parameter(name)]));

  return api.get("jobs", { ...same, name: pattern(parameter("search")), start, end, ...more });
}

let kept: { search: string; until: number; reply: Replies["jobs"] } | undefined;

/** The roofline's jobs are costly to fetch, so they are cached across updates and sorting. */
async function askLargest(api: Api): Promise<Replies["jobs"]> {
  const search = changed({ sort: null, reverse: null, jobs_rows: null });
  if (kept?.search === search && kept.until > performance.now()) return kept.reply;

  const reply = await ask(api, { limit: MOST_POINTS, sort: "core_seconds", reverse: null });
  kept = reply.has_more ? { search, until: performance.now() + KEEP_MS, reply } : undefined;
  return reply;
}

function rooflineCard(all: Result[], isCut: boolean): Child {
  const placed = all.flatMap((job) => (job.roofline?.intensity ? [{ job, ...job.roofline }] : []));
  const most = Math.max(1, ...placed.map(({ job }) => job.core_seconds ?? 0));
  const [highest] = placed.flatMap((each) => roofOf(each) ?? []).sort((a, b) => b.gflops - a.gflops);
  const points = placed.map(({ job, gflops, nodes, intensity, how }): Point => ({
    title: `${job.id} ${job.name ?? ""} (${how})`, href: jobAddress(job.id),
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

export const jobs: Page = {
  tab: "jobs",
  title: () => "Jobs",
  controls: () => [rangePicker(USUAL, ["1h", "6h", "24h", "7d", "30d", "365d"]), h("div", "filters",
    field("search", "Job name or id"), field("user", "User"), field("account", "Account"),
    choice("state", "State", [["", "Any state"], ["running", "Running"], ["pending", "Pending"],
      ["completed", "Completed"], ["failed,timeout,out_of_memory,node_fail,boot_fail", "Failed in any way"],
      ["timeout", "Timed out"], ["out_of_memory", "Out of memory"], ["cancelled", "Cancelled"]]),
    choice("finding", "Findings", [["", "With or without findings"], ["any", "With findings"]]))],
  async content({ api, role }) {
    const search = parameter("search") ?? "";
    const [{ jobs: all, has_more }, largest] = await Promise.all([
      ask(api, { limit: rowsShown("jobs", FIRST_ROWS) }), askLargest(api)]);
    const byId = /^\d+([_+]\d+)?$/.test(search) && link(jobAddress(search), `Open job ${search}`);

    if (all.length === 0 && byId) location.replace(jobAddress(search));
    if (all.length === 0)
      return empty("No job matches", whoseJobs(role), link(changed({ range: "365d", from: null, to: null }), "Look back a year"),
        link(address("jobs"), "Clear the search"));
    return [
      !byId && rooflineCard(largest.jobs, largest.has_more),
      card(`${largest.has_more ? "More than " : ""}${counted(largest.jobs.length, "job")}`, [whoseJobs(role), byId],
        table("jobs", all, jobColumns(), { first: FIRST_ROWS, sorted: parameter("sort") ?? "submitted", isCut: has_more })),
    ];
  },
};
