// What the running jobs, their users and the file systems are doing right now.

import { type Child, h } from "../dom";
import { counted, duration, moment, number, percent } from "../format";
import { type Page, filterText, whoseJobs } from "../page";
import type { Top, TopTotal } from "../replies";
import { changed, parameter, parametersOf } from "../route";
import { fileSystemCard, jobsTable, usersTable } from "../usage/activity";
import { bar, card, choice, empty, field, more, notice, rowsShown, segments, tile } from "../widgets";

const FIRST_ROWS = 20;
const GROUPS = { job: "Jobs", user: "Users", filesystem: "File systems" };
const ORDERS: [string, string][] = [
  ["", "Most idle cores"], ["idle_gpus", "Most idle GPUs"], ["wasting", "Only those wasting"], ["memory", "Fullest memory"],
  ["io", "Most I/O"], ["ops", "Most file operations"], ["fabric", "Most fabric traffic"], ["power", "Most power"]];
const FILE_SYSTEM_ORDERS: [string, string][] = [["", "Most operations"], ["io", "Most I/O"]];

const group = () => parameter("by") ?? "job";
const isWasting = () => parameter("sort") === "wasting";

function totals({ jobs, measured_jobs, cores, idle_cores, cpu_pct }: TopTotal): Child {
  return h("div", "tiles",
    tile(isWasting() ? "Jobs wasting" : "Running jobs", number(jobs), measured_jobs < jobs
      ? `${number(jobs - measured_jobs)} just started, suspended or without recent samples` : "all measured"),
    tile("Idle cores", number(idle_cores), `of ${number(cores)} that were measured`),
    tile("CPU use", percent(cpu_pct), ["of those cores", bar(cpu_pct, "green")]));
}

function rows(top: Top, role: string): Child {
  const period = `in the last ${duration(top.window_seconds)}`;

  if (top.by === "filesystem")
    return top.rows.length === 0 ? empty("No file system was used", `No node has reported Lustre, GPFS or NFS ${period}.`) : [
      h("p", "note", `The rates are of all nodes ${period}, with the jobs that cause the most. `, whoseJobs(role)),
      top.rows.map(fileSystemCard), top.has_more && more("top", top.rows.length)];
  if (top.rows.length === 0)
    return empty(isWasting() ? "No job was measured wasting" : "No running job matches", whoseJobs(role));
  return [totals(top.total), card(counted(top.total.jobs, "job"), [h("span", "", period), whoseJobs(role)],
    top.by === "job" ? jobsTable(top.rows, FIRST_ROWS, top.has_more) : usersTable(top.rows, FIRST_ROWS, top.has_more))];
}

export const top: Page = {
  tab: "top",
  title: () => "Running now",
  controls: () => [
    segments("Group", Object.entries(GROUPS).map(([by, label]) => ({
      label, isCurrent: by === group(),
      href: changed({ by, ...((by === "filesystem") !== (group() === "filesystem") && { sort: null }) }),
    }))),
    h("div", "filters even", choice("sort", "Order", group() === "filesystem" ? FILE_SYSTEM_ORDERS : ORDERS),
      choice("window", "Window", [["", "Last 5 min"], ["15m", "Last 15 min"], ["1h", "Last hour"]]),
      field("user", "User"), field("account", "Account"), field("partition", "Partition"),
      parameter("application") && field("application", "Application")),
  ],
  async content({ api, role }) {
    const selection = parametersOf("user", "account", "partition", "application");
    const reply = await api.get("top", {
      ...selection, ...parametersOf("by", "sort", "window"),
      ...(isWasting() && { wasting: 1, sort: null }), limit: rowsShown("top", FIRST_ROWS),
    });

    return [
      reply.polled_at !== null && reply.polled_at < reply.now
        && notice("amber", `Slurm was last polled at ${moment(reply.polled_at)}, so this may be out of date.`),
      filterText(selection) && h("p", "note", filterText(selection)),
      rows(reply, role),
    ];
  },
};
