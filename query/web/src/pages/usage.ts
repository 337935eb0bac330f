// Usage and waste by user and account.

import { type Child, h } from "../dom";
import { counted, duration, hours, number, percent } from "../format";
import { type Page, whoseJobs } from "../page";
import { range, rangePicker } from "../range";
import type { Usage, Wasted } from "../replies";
import { jobAddress } from "../results";
import { address, changed, parameter } from "../route";
import { card, empty, link, meter, segments, table, tile } from "../widgets";

const USUAL = "7d";

type Group = "user" | "account";

const group = (): Group => (parameter("by") === "account" ? "account" : "user");

function groupColumn<Row>(keyOf: (row: Row) => string, more: Record<string, string> = {}) {
  return {
    title: group() === "user" ? "User" : "Account",
    kind: "text" as const,
    cell: (row: Row) => (keyOf(row)
      ? link(address("jobs", { [group()]: keyOf(row), range: parameter("range") ?? USUAL, ...more }), keyOf(row))
      : "(none)"),
  };
}

function totals(total: Wasted): Child {
  const isJudged = total.judged_core_hours > 0;

  return h("div", "tiles",
    tile("Core-hours held", number(total.core_hours), `by ${counted(total.jobs, "job")}`),
    tile("Core-hours wasted", number(isJudged ? total.wasted_core_hours : null),
      `of ${number(total.judged_core_hours)} that could be judged`),
    total.gpu_hours > 0 && tile("GPU-hours wasted", number(isJudged ? total.wasted_gpu_hours : null),
      `of ${number(total.gpu_hours)} held`),
    tile("Wasteful jobs", number(isJudged ? total.wasteful_jobs : null),
      total.main_cause_title && `main cause: ${total.main_cause_title}`,
      address("jobs", { finding: "any", sort: "waste", range: parameter("range") ?? USUAL })));
}

function wasteTable(groups: Wasted[]): Child {
  const most = Math.max(...groups.map((row) => row.wasted_core_hours)) || 1;

  return table("waste", groups, [
    groupColumn((row) => row.key, { finding: "any", sort: "waste" }),
    { title: "Wasted core-h", kind: "number",
      cell: (row) => meter(100 * row.wasted_core_hours / most, "amber", number(row.wasted_core_hours)) },
    { title: "Of their own", cell: (row) => percent(row.wasted_pct), kind: "number" },
    { title: "Wasted GPU-h", cell: (row) => number(row.wasted_gpu_hours), kind: "number" },
    { title: "Wasteful jobs", cell: (row) => `${number(row.wasteful_jobs)} of ${number(row.jobs)}`, kind: "number" },
    { title: "Main cause", cell: (row) => row.main_cause_title },
    { title: "Worst job", cell: (row) => row.worst_job && link(jobAddress(row.worst_job), row.worst_job), kind: "text" },
  ], { first: 10 });
}

function usageTable(usage: Usage): Child {
  const held = (i: number) => usage.core_seconds[i] ?? 0;
  const all = usage.core_seconds.reduce((a, b) => a + b, 0);
  const rows = usage.keys.map((_, i) => i).sort((a, b) => held(b) - held(a));
  const count = (title: string, column: number[]) =>
    ({ title, cell: (i: number) => number(column[i]), kind: "number" as const });
  const share = { title: "Share", cell: (i: number) => percent(all ? 100 * held(i) / all : null), kind: "number" as const };
  const claimed = { title: usage.claimed_apart ? "Claimed, not counted" : "Of that claimed",
    cell: (i: number) => hours(usage.core_seconds_claimed[i]), kind: "number" as const };

  return table("usage", rows, [
    groupColumn((i) => usage.keys[i] ?? ""),
    { title: "Core-h", kind: "number",
      cell: (i) => meter(100 * held(i) / (held(rows[0] ?? 0) || 1), "blue", hours(held(i))) },
    ...(usage.partial ? [] : [share]),
    ...(usage.core_seconds_claimed.some(Boolean) ? [claimed] : []),
    { title: "GPU-h", cell: (i) => hours(usage.gpu_seconds[i]), kind: "number" },
    count("Jobs", usage.results), count("Running", usage.results_in_progress), count("Waiting", usage.results_unsent),
    { title: "Longest wait", kind: "number",
      cell: (i) => (usage.results_unsent[i] ? duration(usage.oldest_unsent_seconds[i]) : null) },
    count("Failed in 24 h", usage.outcomes_failed),
  ], { first: 15 });
}

export const usage: Page = {
  tab: "usage",
  title: () => "Usage and waste",
  controls: () => [
    segments("Group", ["user", "account"].map((by) =>
      ({ label: `By ${by}`, href: changed({ by }), isCurrent: by === group() }))),
    rangePicker(USUAL, ["24h", "7d", "30d"]),
  ],
  async content({ api, role }) {
    const { start, end } = range(USUAL);
    const [used, waste] = await Promise.all([
      api.get("usage", { by: group() }), api.get("waste", { by: group(), start, end, limit: 0 })]);

    if (used.keys.length === 0) return empty("There is no job to count", whoseJobs(role));
    return [
      totals(waste.total),
      card("Who wastes most", [h("span", "", "in this range, ranked by cores and GPUs together"), whoseJobs(role)], waste.groups.length > 0 ? wasteTable(waste.groups)
        : empty(waste.total.judged_core_hours > 0 ? "No waste was found" : "No job in this range could be judged")),
      card("Who uses the cluster", "over all of its history, whatever the range", usageTable(used)),
    ];
  },
};
