// The tables of `top`: what running jobs, their users and the file systems are doing.

import { type Child, h } from "../dom";
import { GAP, amount, counted, duration, number, percent, words } from "../format";
import type { Activity, FileSystem, Maybe, Rates, RunningJob, TopFigure, TopJob, TopUser } from "../replies";
import { jobLink } from "../results";
import { type TableColumn, badge, card, meter, table } from "../widgets";
import { subjectLink } from "./subjects";

const MARKS: Record<string, [string, string] | undefined> = {
  shared: ["*", "of whole nodes, with the other jobs there"],
  estimated: ["~", "estimated"],
  partial: ["+", "some nodes were not measured"],
};

function marked(value: Maybe, unit: string, how: string | null): Child {
  const [mark, title] = MARKS[how ?? ""] ?? [];
  return value === null ? GAP : [amount(value, unit), mark && h("abbr", { title }, mark)];
}

/** Explains the marks that these tables have. */
function withLegend(...tables: Child[]): Child {
  const element = h("div", "", tables);
  const used = new Set([...element.querySelectorAll("abbr")].map((each) => `${each.textContent} ${each.title}`));

  return [element, used.size > 0 && h("p", "more", [...used].join(" · "))];
}

function figure(title: string, key: TopFigure, unit: string, how?: Extract<keyof Activity, `${string}_how`>) {
  const howOf = (row: Activity) => (how && row[how] !== "measured" ? row[how]
    : (row.measured_nodes ?? 0) < (row.nodes ?? 0) ? "partial" : null);

  return { title, kind: "number" as const, key, cell: (row: Activity) => marked(row[key], unit, howOf(row)) };
}

const CPU_USE: TableColumn<Activity> = { title: "CPU use", kind: "number", cell: (row) => meter(row.cpu_pct, "green") };
const CORES: TableColumn<Activity>[] = [
  { title: "Cores", kind: "number", cell: (row) => number(row.cores) },
  CPU_USE,
  figure("Idle cores", "idle_cores", ""),
];
const GPUS: TableColumn<Activity>[] = [
  { title: "GPUs", kind: "number", cell: (row) => number(row.gpus) },
  { title: "GPU use", kind: "number", cell: (row) => meter(row.gpu_pct, "green") },
  figure("Idle GPUs", "idle_gpus", "", "idle_gpus_how"),
];
const OTHERS = [
  figure("Memory", "memory_pct", "%"),
  figure("I/O", "io_bytes_per_s", "bytes/s"),
  figure("File ops/s", "fs_ops_per_s", "", "fs_ops_how"),
  figure("Fabric", "fabric_bytes_per_s", "bytes/s", "fabric_how"),
  figure("Power", "power_w", "W", "power_how"),
];

/** Without the columns that no row has. */
function figures(rows: Activity[]): TableColumn<Activity>[] {
  return [...CORES, ...(rows.some((row) => row.gpus) ? GPUS : []),
    ...OTHERS.filter(({ key }) => rows.some((row) => row[key] !== null))];
}

const JOB: TableColumn<RunningJob>[] = [
  { title: "Job", cell: jobLink, kind: "text" },
  { title: "User", cell: (job) => subjectLink("user", job.user), kind: "text" },
  { title: "Command", cell: (job) => job.command && h("bdi", { title: job.name ?? "" }, job.command), kind: "text" },
];

function doing({ state, idle_seconds: idle, idle_nodes, nodes }: TopJob): Child {
  if (state !== "RUNNING") return badge(words(state), "grey");
  if (idle) return badge(`Nothing for ${duration(idle < 60 ? idle : idle - idle % 60)}`, "amber");
  if (idle_nodes) return badge(`${number(idle_nodes)} of ${counted(nodes, "node")} idle`, "amber");
  return idle === null ? null : "Working";
}

const DOING: TableColumn<TopJob> = { title: "Doing", cell: doing };

export function jobsTable(rows: TopJob[], first: number, isCut: boolean): Child {
  return withLegend(table("top", rows, [...JOB, DOING, ...figures(rows)], { first, isCut }));
}

/** The short form, which says only what lies unused. */
export function wastingTable(rows: TopJob[]): Child {
  const unused = (idle: Maybe, all: Maybe) => (all ? `${number(idle && Math.round(idle))} of ${number(all)}` : null);
  const gpus: TableColumn<TopJob>[] = [{ title: "GPU use", kind: "number",
    cell: (job) => (job.gpus ? `${percent(job.gpu_pct)} of ${number(job.gpus)}` : null) }];

  return table("wasting", rows, [...JOB, DOING, CPU_USE,
    { title: "Idle cores", kind: "number", cell: (job) => unused(job.idle_cores, job.cores) },
    ...(rows.some((job) => job.gpus) ? gpus : [])]);
}

export function usersTable(rows: TopUser[], first: number, isCut: boolean): Child {
  return withLegend(table("top", rows, [
    { title: "User", cell: (row) => subjectLink("user", row.user), kind: "text" },
    { title: "Top job", cell: (row) => jobLink({ id: row.top_job, submitted: row.top_job_submitted }), kind: "text" },
    { title: "Jobs", cell: (row) => number(row.jobs), kind: "number" },
    ...figures(rows)], { first, isCut }));
}

const RATES: [title: string, key: keyof Rates, unit: string][] = [
  ["Operations/s", "fs_ops_per_s", ""], ["Metadata/s", "meta_ops_per_s", ""],
  ["Read", "read_bytes_per_s", "bytes/s"], ["Written", "write_bytes_per_s", "bytes/s"]];

export function fileSystemCard(system: FileSystem, index: number): Child {
  type Cause = FileSystem["jobs"][number];

  return card(system.filesystem, `${system.type}, used by ${counted(system.nodes, "node")}`,
    h("dl", "facts rates", RATES.map(([title, key, unit]) => h("div", "", h("dt", "", title), h("dd", "", amount(system[key], unit))))),
    system.jobs.length === 0 ? h("p", "calm", "No job that you may see is among its causes.")
      : withLegend(table<Cause>(`filesystem${index}`, system.jobs, [...JOB,
        { title: "Nodes", kind: "number", cell: (job) => number(job.nodes) },
        ...RATES.map(([title, key, unit]) => ({ title, kind: "number" as const, cell: (job: Cause) => marked(job[key], unit, job.how) })),
        { title: "Share", kind: "number", cell: (job) => meter(job.share_pct, "blue") }])));
}
