// How a job appears wherever jobs are listed.

import { type Child, h } from "./dom";
import { GAP, amount, duration, hours, moment, number, percent, shortened, unix, words } from "./format";
import { sameRange } from "./range";
import type { Outcome, Result } from "./replies";
import { address } from "./route";
import { type TableColumn, type Tone, badge, link, meter, table } from "./widgets";

export const OUTCOME_LOOKS: Record<Outcome, { label: string; tone: Tone }> = {
  success: { label: "Succeeded", tone: "green" },
  client_error: { label: "Failed", tone: "red" },
  no_reply: { label: "Lost with a node", tone: "violet" },
  withdrawn: { label: "Withdrawn", tone: "grey" },
};

/** Several tasks of an array, like 12_[4-9%2] or 12_*, are found under the array's id. */
export function wholeId(id: string): string {
  return id.replace(/^(\d+)_[[*].*$/, "$1");
}

/** The submit time tells apart the attempts of a requeued job, and the jobs that had one id. */
export function jobAddress(id: string, submitted?: string | null): string {
  return address("job", { submitted: submitted && unix(submitted) }, wholeId(id));
}

export function jobLink({ id, submitted }: { id: string; submitted?: string | null }): HTMLElement {
  return link(jobAddress(id, submitted), id);
}

export function countStates(states: Record<string, number>): string {
  return Object.entries(states).map(([state, count]) => `${number(count)} ${words(state).toLowerCase()}`).join(", ");
}

export function stateBadge({ state, outcome }: Result): HTMLElement {
  return badge(words(state ?? "known only from its nodes"), outcome ? OUTCOME_LOOKS[outcome].tone
    : state === "PENDING" ? "amber" : state === "UNKNOWN" || state === null ? "grey" : "blue");
}

export function userLink({ user }: Result): Child {
  return user ? link(address("user", {}, user), user) : null;
}

export function accountLink({ account, account_claimed }: Result): Child {
  return account ? [link(address("account", {}, account), account), account_claimed && " (claimed)"] : null;
}

function stateOf(job: Result): Child {
  if (job.states) return countStates(job.states);
  return [h("span", { title: job.cause ?? undefined }, stateBadge(job)),
    job.state === "PENDING" && job.cause && h("small", "note", job.cause)];
}

function findingsOf({ finding_names: [first, ...others] }: Result): Child {
  return first !== undefined && h("a", {
    href: address("jobs", { finding: first, ...sameRange() }), title: [first, ...others].map(words).join(", "),
  }, badge(words(first), "amber"), others.length > 0 && h("span", "note", ` +${others.length}`));
}

export interface JobColumn extends TableColumn<Result> {
  /** The column is left out of a table in which this holds for no job. */
  applies?: (job: Result) => unknown;
}

const hasGpus = (job: Result) => job.gpus || job.wasted_gpu_hours || job.gpu_pct !== null;

const COLUMNS = {
  id: { title: "Job", cell: jobLink, kind: "text", sort: "id" },
  name: { title: "Name", cell: (job) => h("bdi", { title: job.name ?? "" }, job.name ?? GAP), kind: "text" },
  user: { title: "User", cell: userLink, kind: "text" },
  account: { title: "Account", cell: accountLink, kind: "text" },
  state: { title: "State", cell: stateOf },
  submitted: { title: "Submitted", cell: (job) => moment(job.submitted ?? null), sort: "submitted" },
  started: { title: "Started", cell: (job) => moment(job.started), sort: "started" },
  ended: { title: "Ended", cell: (job) => moment(job.ended ?? null), sort: "ended" },
  elapsed: { title: "Elapsed", kind: "number", sort: "elapsed", cell: (job) => job.started && duration(job.elapsed_seconds) },
  hosts: { title: "On", cell: (job) => job.node_list && shortened(job.node_list), kind: "text" },
  cpus: { title: "CPUs", cell: (job) => number(job.cpus ?? job.req_cpus), kind: "number", sort: "cpus" },
  held: { title: "Core-h", kind: "number", sort: "core_seconds", cell: (job) => job.started && hours(job.core_seconds) },
  efficiency: { title: "Efficiency", kind: "number", sort: "efficiency", cell: (job) => meter(job.efficiency_pct, "blue") },
  cpu: { title: "CPU", kind: "number", sort: "cpu_pct", cell: (job) => percent(job.cpu_pct) },
  memory: { title: "Memory", kind: "number", sort: "mem_pct", cell: (job) => percent(job.mem_pct) },
  gpu: { title: "GPU", kind: "number", sort: "gpu_pct", cell: (job) => percent(job.gpu_pct), applies: hasGpus },
  time: { title: "Time", kind: "number", sort: "time_pct", cell: (job) => percent(job.time_pct) },
  energy: { title: "Energy", kind: "number", sort: "energy", cell: (job) => amount(job.energy_j && job.energy_j / 3600, "Wh") },
  // That order weighs cores and GPUs together.
  wasted: { title: "Wasted core-h", cell: (job) => number(job.wasted_core_hours), kind: "number", sort: "waste" },
  wastedGpus: { title: "Wasted GPU-h", cell: (job) => number(job.wasted_gpu_hours), kind: "number", sort: "waste", applies: hasGpus },
  unusedMemory: { title: "Unused GiB-h", cell: (job) => number(job.unused_memory_gib_hours), kind: "number" },
  findings: { title: "Findings", cell: findingsOf },
} satisfies Record<string, JobColumn>;

type ColumnName = keyof typeof COLUMNS;

const ON_REQUEST: ColumnName[] = ["started", "ended", "hosts", "efficiency", "energy"];

export function pickedColumns(...names: ColumnName[]): JobColumn[] {
  return names.map((name) => COLUMNS[name]);
}

/** The usual columns. */
export function jobColumns(...without: ColumnName[]): JobColumn[] {
  return pickedColumns(...(Object.keys(COLUMNS) as ColumnName[]).filter((name) => ![...ON_REQUEST, ...without].includes(name)));
}

export const NODE_JOB_COLUMNS = pickedColumns("id", "name", "user", "state", "started", "ended", "elapsed", "cpus",
  "cpu", "memory", "gpu", "wasted", "wastedGpus", "unusedMemory", "findings");

/** As table(), with the columns that apply to these jobs, and the one that they are sorted by. */
export function jobTable(name: string, jobs: Result[], columns: JobColumn[], options: Parameters<typeof table>[3] = {}): Child {
  const shown = columns.filter(({ applies }) => !applies || jobs.some(applies));
  const isSorted = ({ sort }: JobColumn) => sort !== undefined && sort === options.sorted;
  const sorted = shown.some(isSorted) ? [] : Object.values<JobColumn>(COLUMNS).filter(isSorted);

  return h("div", "jobs", table(name, jobs, [...shown.slice(0, -1), ...sorted, ...shown.slice(-1)], options));
}
