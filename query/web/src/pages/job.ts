// The report of one job or array.

import { ApiError, orApiError } from "../api";
import { type Child, h } from "../dom";
import { GAP, bytes, counted, duration, heldTime, hours, moment, number, percent, shortened, unix, words } from "../format";
import type { Page, View } from "../page";
import { UNZOOMED, zoomChip, zoomed } from "../range";
import type { Attempt, Job, JobArray } from "../replies";
import { findings } from "../report/findings";
import { plots } from "../report/plots";
import { use } from "../report/use";
import { accountOf, jobColumns, stateBadge } from "../results";
import { address, changed, parameter } from "../route";
import { card, empty, facts, link, notice, rowsShown, segments, table, tile } from "../widgets";

const FIRST_TASKS = 50;

function identity(job: Attempt, now: string): Child {
  const held = [job.nodes && counted(job.nodes, "node"), job.cpus && counted(job.cpus, "CPU"),
    job.gpus && counted(job.gpus, "GPU"), job.mem_bytes && bytes(job.mem_bytes)].filter(Boolean).join(", ");

  return facts([
    ["Name", h("bdi", "name", job.name ?? GAP)],
    ["State", [stateBadge(job), job.cause && ` ${job.cause}`]],
    ["User", job.user && link(address("jobs", { user: job.user }), job.user)],
    ["Account", accountOf(job)], ["Partition", job.partition], ["Held", held],
    ["Submitted", moment(job.submitted)], ["Started", job.started && moment(job.started)],
    job.ended ? ["Ended", moment(job.ended)] : ["As of", moment(now)],
    ["Coverage", job.started && (job.known_from === "accounting" ? "accounting only"
      : `${percent(job.coverage_pct)} of ${heldTime(job.core_seconds, "core")}`)],
    ["Suspended", job.suspended_seconds ? `${duration(job.suspended_seconds)}, which is not counted` : null],
    ["On", job.node_list && link(address("nodes", {
      hosts: job.node_list, from: job.started && unix(job.started),
      to: job.started && Math.ceil(unix(job.started) + (job.elapsed_seconds ?? 0)) }), shortened(job.node_list))],
  ]);
}

function parts(job: Attempt, { name }: View): Child {
  const [hosts, steps] = [job.hosts ?? [], job.step_totals ?? []];
  const during = { from: job.started && unix(job.started), to: job.ended && unix(job.ended) };

  return [
    hosts.length > 0 && card("Nodes", `what job ${name} did on each`, table("hosts", hosts, [
      { title: "Node", cell: (host) => link(address("node", during, host.host_id), host.host_id), kind: "text" },
      { title: "CPU", cell: (host) => percent(host.cpu_pct), kind: "number" },
      { title: "Peak memory", cell: (host) => bytes(host.peak_used_bytes), kind: "number" },
      { title: "GPU", cell: (host) => percent(host.gpu_busy_pct), kind: "number" },
      { title: "GFLOP/s", cell: (host) => number(host.gflops), kind: "number" },
      { title: "Memory GB/s", cell: (host) => number(host.mem_gb_per_s), kind: "number" },
      { title: "IPC", cell: (host) => number(host.ipc), kind: "number" },
      { title: "Coverage", cell: (host) => percent(host.coverage_pct), kind: "number" },
    ], { first: 16 })),
    steps.length > 0 && card("Steps", null, table("steps", steps, [
      { title: "Step", cell: (step) => step.step },
      { title: "Command", cell: (step) => step.command, kind: "text" },
      { title: "Nodes", cell: (step) => number(step.nodes), kind: "number" },
      { title: "Elapsed", cell: (step) => duration(step.elapsed_seconds), kind: "number" },
      { title: "CPU time", cell: (step) => duration(step.cpu_seconds), kind: "number" },
      { title: "Failed", cell: (step) => (step.failed === null ? GAP : step.failed ? "yes" : "no"), kind: "number" },
    ], { first: 16 })),
  ];
}

function arrayReport(array: JobArray, { attempts: tasks, has_more }: Job): Child {
  return [
    findings(array, Boolean(array.coverage_pct) || tasks.some((task) => task.known_from !== null)),
    h("div", "tiles",
      tile("Tasks", number(array.tasks),
        Object.entries(array.states).map(([state, count]) => `${number(count)} ${words(state).toLowerCase()}`).join(", ")),
      tile("Held", hours(array.core_seconds), "core-hours"),
      tile("Wasted", number(array.wasted_core_hours), "core-hours"),
      tile("Coverage", percent(array.coverage_pct), "of the tasks' time")),
    card("Tasks", null, table("tasks", tasks, jobColumns("account"), { first: FIRST_TASKS, isCut: has_more })),
  ];
}

async function report(job: Job, view: View): Promise<Child> {
  const asked = Number(parameter("attempt")) - 1;
  const index = job.attempts[asked] ? asked : job.attempts.length - 1;
  const shown = job.attempts[index];
  if (!shown) return empty("Nothing is known of this job");

  const part = zoomed();
  const plotted = shown.hosts?.length
    ? await orApiError(view.api.get("job", { series: 1, start: part?.start, end: part?.end }, view.name)) : undefined;
  return [
    job.attempts.length > 1 && segments("Attempts", job.attempts.map((attempt, i) => ({
      label: `${attempt.id === shown.id ? `Attempt ${i + 1}` : attempt.id}: ${words(attempt.state)}`,
      href: changed({ attempt: i + 1, ...UNZOOMED }), isCurrent: i === index }))),
    identity(shown, job.now),
    shown.started === null ? empty(shown.ended ? "It never ran" : "It has not started yet") : [
      findings(shown, shown.known_from !== null), use(shown),
      plotted instanceof ApiError ? notice("amber", `There are no plots: ${plotted.message}`)
        : plots(shown, plotted?.attempts[index]?.series),
      parts(shown, view)],
  ];
}

function earlierUse({ earlier_use, attempts: [first] }: Job): Child {
  return earlier_use && first?.submitted && notice("blue",
    `Another job had this id, submitted ${moment(earlier_use)}. `,
    link(changed({ now: Math.floor(unix(first.submitted)) - 1, attempt: null, ...UNZOOMED }), "Show that one"));
}

export const job: Page = {
  tab: "jobs",
  title: (name) => `Job ${name}`,
  controls: () => [zoomChip(), h("button", { type: "button", click: () => print() }, "Print report")],
  async content(view) {
    const reply = await view.api.get("job", { limit: rowsShown("tasks", FIRST_TASKS) }, view.name);
    return [earlierUse(reply), reply.array ? arrayReport(reply.array, reply) : await report(reply, view)];
  },
};
