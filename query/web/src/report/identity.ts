// Whose job it is, what it asked for and held, when it ran, and its other attempts.

import { type Child, h } from "../dom";
import { GAP, bytes, counted, duration, heldTime, moment, percent, shortened, unix } from "../format";
import type { Attempt, Maybe, Result } from "../replies";
import { accountLink, jobAddress, jobLink, jobTable, pickedColumns, stateBadge, userLink } from "../results";
import { address } from "../route";
import { card, facts, link } from "../widgets";

export type Fact = [string, Child];

function resources(nodes?: Maybe, cpus?: Maybe, gpus?: Maybe, memory?: Maybe): string {
  return [nodes && counted(nodes, "node"), cpus && counted(cpus, "CPU"), gpus && counted(gpus, "GPU"),
    memory && bytes(memory)].filter(Boolean).join(", ");
}

export const held = (job: Result) => resources(job.nodes, job.cpus, job.gpus, job.mem_bytes);
export const asked = (job: Result) => resources(job.req_nodes, job.req_cpus, job.req_gpus, job.req_mem_bytes);

export function timeLimit({ time_limit_s: seconds, time_limit_word: word }: Result): string | null {
  return seconds == null ? word ?? null : duration(seconds);
}

export function owner(job: Result): Fact[] {
  return [["User", userLink(job)], ["Account", accountLink(job)], ["Partition", job.partition], ["QOS", job.qos]];
}

/** From the job's start to its end, for the address of a page of its nodes. */
export function during({ started, ended, elapsed_seconds, suspended_seconds }: Attempt) {
  const from = started ? unix(started) : undefined;
  return { from, to: from && Math.max(from + 1, ended ? unix(ended) : Math.ceil(from + (elapsed_seconds ?? 0) + (suspended_seconds ?? 0))) };
}

function coverage({ measured, coverage_pct, core_seconds, ended }: Attempt): string {
  const hours = core_seconds ? heldTime(core_seconds, "core") : undefined;

  if (!measured) return `no node has measured ${hours ? `its ${hours}` : "it"}`;
  return `${percent(coverage_pct)}${hours ? ` of ${hours}` : ""}${
    measured.past_now ? "; its figures include later lines"
      : measured.tail_missing && ended ? "; the tail after its last sample is missing" : ""}`;
}

function waited({ submitted, eligible, started, ended, state }: Attempt, now: string): Child {
  const since = (time: string) => duration(Math.max(0, unix(started ?? ended ?? now) - unix(time)));

  return submitted && Boolean(started ?? ended ?? state === "PENDING") && [since(submitted), !started && !ended && " so far",
    eligible && eligible !== submitted && `, ${since(eligible)} of it eligible to start`];
}

function partOf({ id, array_job, het_job, submitted }: Attempt): Child {
  const whole = array_job ?? het_job;
  return Boolean(whole) && !id.includes("[") &&
    [array_job ? "array " : "heterogeneous job ", jobLink({ id: String(whole), submitted })];
}

function run(job: Attempt, now: string): Fact[] {
  const { application, command, node_list: hosts } = job;

  return [
    ["Ran", application && [link(address("application", {}, application), application), application !== command && ` (${command})`]],
    ["Held", held(job)],
    ["On", hosts && link(address("nodes", { hosts, ...during(job) }), shortened(hosts))],
    ["Started", moment(job.started)],
    job.ended ? ["Ended", moment(job.ended)] : ["As of", moment(now)],
    ["Suspended", job.suspended_seconds ? `${duration(Math.round(job.suspended_seconds))}, which is not counted` : null],
    ["Coverage", coverage(job)],
  ];
}

function request(job: Attempt): Fact[] {
  return [["Asked for", asked(job) || GAP], ["Time limit", timeLimit(job) ?? GAP], ["Ended", job.ended && moment(job.ended)]];
}

export function identity(job: Attempt, attempts: number, now: string): Child {
  return facts([
    ["Name", h("bdi", "name", job.name || GAP)],
    ["State", [stateBadge(job), job.cause && ` ${job.cause}`]],
    ["Attempt", attempts > 1 && `${job.attempt} of ${attempts}`],
    ["Tasks", job.count > 1 && String(job.count)], ["Part of", partOf(job)], ...owner(job),
    ["Submitted", job.submitted && moment(job.submitted)], ["Waited", job.job !== null && waited(job, now)],
    ...job.started ? run(job, now) : request(job),
  ]);
}

export function attemptsCard(all: Attempt[], shown: Attempt, tableSuffix: string): Child {
  const own = (job: Result) => job as Attempt;

  return card("Attempts", null, jobTable(`attempts${tableSuffix}`, all, [
    { title: "Attempt", cell: (job) => (job === shown ? h("b", "", `Attempt ${shown.attempt}`)
      : link(jobAddress(job.id, job.submitted), `Attempt ${own(job).attempt}`)) },
    ...pickedColumns("state", "started", "elapsed", "hosts", "cpu", "gpu", "wasted", "wastedGpus"),
    { title: "Findings", kind: "prose", cell: (job) => own(job).findings.map(({ title }) => title).join("; ") },
  ]));
}
