// The report of one job, of the components of a heterogeneous job, or of an array.

import { ApiError, orApiError } from "../api";
import { type Child, h } from "../dom";
import { counted, moment, unix } from "../format";
import type { Page, View } from "../page";
import { zoomChip, zoomed } from "../range";
import type { Attempt, Job } from "../replies";
import { FIRST_TASKS, arrayReport } from "../report/array";
import { comparison } from "../report/compare";
import { byNode, details } from "../report/detail";
import { findings } from "../report/findings";
import { attemptsCard, identity } from "../report/identity";
import { chosenNodes, plots } from "../report/plots";
import { use } from "../report/use";
import { jobAddress, jobColumns, jobTable } from "../results";
import { type Parameters, parameter } from "../route";
import { card, empty, field, link, notice, rowsShown } from "../widgets";

function attemptsOf({ attempts }: Job, { het_offset }: Attempt): Attempt[] {
  return attempts.filter((each) => each.het_offset === het_offset);
}

/** One attempt of each component. `attempt=N` in the address is a place in the reply. */
function chosenOf({ attempts }: Job): Attempt[] {
  const asked = attempts[Number(parameter("attempt")) - 1];
  return asked ? [asked] : attempts.filter(({ chosen }) => chosen).sort((a, b) => (a.het_offset ?? 0) - (b.het_offset ?? 0));
}

/** The plots, and the tables of parts, can be refused, which must not hide the rest. */
async function withParts(job: Attempt, { api }: View): Promise<Attempt | ApiError> {
  if (job.known_from !== "nodes") return job;

  const part = zoomed();
  const reply = await orApiError(api.get("job", {
    submitted: job.submitted && unix(job.submitted), detail: 1, series: 1, hosts: chosenNodes(), start: part?.start, end: part?.end,
  }, job.id));
  return reply instanceof ApiError ? reply
    : reply.attempts.find(({ id, attempt }) => id === job.id && attempt === job.attempt) ?? job;
}

async function compared(job: Attempt, { api }: View): Promise<Child> {
  const other = parameter("compare");
  const reply = other && await orApiError(api.get("job", { submitted: job.submitted && unix(job.submitted), compare: other }, job.id));

  return reply instanceof ApiError ? notice("amber", `There is no comparison: ${reply.message}`)
    : reply && comparison(job, reply.compare?.attempts ?? []);
}

async function attemptReport(job: Attempt, reply: Job, view: View, tableSuffix: string): Promise<Child> {
  const all = attemptsOf(reply, job);
  const [full, beside] = await Promise.all([withParts(job, view), compared(job, view)]);

  return [
    identity(job, all.length, reply.now), all.length > 1 && attemptsCard(all, job, tableSuffix), beside,
    job.started === null ? h("div", "card", empty(job.ended ? "It never ran" : "It has not started yet")) : [
      findings(job, job.known_from !== null || Boolean(job.accounting)), use(job), byNode(job, tableSuffix),
      full instanceof ApiError ? notice("amber", `There are no plots: ${full.message}`) : plots(full),
      details(full instanceof ApiError ? job : full, tableSuffix)],
  ];
}

async function report(reply: Job, view: View): Promise<Child> {
  const chosen = chosenOf(reply);
  const reports = await Promise.all(chosen.map((job, i) => attemptReport(job, reply, view, i > 0 ? String(i) : "")));

  return chosen.length === 1 ? reports : [
    card(`Heterogeneous job of ${counted(chosen.length, "component")}`, "the report of each follows",
      jobTable("components", chosen, jobColumns("user", "account", "submitted"))),
    chosen.map(({ id }, i) => [h("div", "section component", h("h2", "", `Component ${id}`)), reports[i]]),
  ];
}

function otherUse(id: string, submitted: string | null, which: "earlier" | "later"): Child {
  return submitted && notice("blue", `Another job with this id was submitted ${moment(submitted)}. `,
    link(jobAddress(id, submitted), `Show the ${which} one`));
}

function taskOrder(): Parameters {
  const sort = parameter("sort");
  return { sort, reverse: sort && parameter("reverse"), limit: rowsShown("tasks", FIRST_TASKS) };
}

export const job: Page = {
  tab: "jobs",
  title: (name) => `Job ${name}`,
  controls: () => [zoomChip(),
    h("div", "job-fields", field("compare", "Compare with job…"), field("hosts", "Only these nodes…")),
    h("button", { type: "button", click: () => print() }, "Print report")],
  async content(view) {
    const reply = await view.api.get("job", { submitted: parameter("submitted"), ...taskOrder() }, view.name);

    return [otherUse(reply.id, reply.earlier_use, "earlier"), otherUse(reply.id, reply.later_use, "later"),
      reply.array ? arrayReport(reply.array, reply) : await report(reply, view)];
  },
};
