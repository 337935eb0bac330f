// The page of one user, account or application: its totals, its trend, and what it runs and wastes.

import { type Child, h } from "../dom";
import { counted, duration, sentence } from "../format";
import { type Page, type View, whoseJobs } from "../page";
import type { Report, Top, Waste } from "../replies";
import { jobColumns, jobTable } from "../results";
import { type Parameters, address } from "../route";
import { jobsTable } from "../usage/activity";
import { exactly, period, periodPicker, periodText, samePeriod, trendUnit } from "../usage/period";
import { KEY_TITLES, reportTable, reportTiles } from "../usage/report";
import { SUBJECTS, type Subject } from "../usage/subjects";
import { trend } from "../usage/trend";
import { storms, wasteful, wastefulTable } from "../usage/waste";
import { card, empty, link } from "../widgets";

const USUAL = "30d";
const FIRST_ROWS = 5;
const NEWEST_JOBS = 10;

function runningCard(top: Top, selection: Parameters): Child {
  return top.by === "job" && top.rows.length > 0 && card("Running now", [
    h("span", "", `in the last ${duration(top.window_seconds)}, whatever the period; most idle cores first`),
    link(address("top", selection), counted(top.total.jobs, "running job"))], jobsTable(top.rows, FIRST_ROWS, false));
}

function wasteCard(waste: Waste, view: Parameters): Child {
  return wasteful(waste).length > 0 && card("Most wasteful jobs", [h("span", "", "each job's page says what to change"),
    link(address("usage", { ...view, by: "job" }), counted(waste.total.wasteful_jobs, "wasteful job"))],
  wastefulTable(wasteful(waste), FIRST_ROWS, false, samePeriod(USUAL)));
}

function partCard(report: Report, selection: Parameters): Child {
  const [key = "user"] = report.by;

  return card(`${KEY_TITLES[key]}s`, link(address("reports", { ...selection, ...samePeriod(USUAL), by: key }), "Full report"),
    reportTable(key, report, selection, samePeriod(USUAL), true));
}

async function content(subject: Subject, { api, name, role, user }: View): Promise<Child> {
  const selection = { [subject]: name };
  const [first = "", second = ""] = SUBJECTS.filter((each) => each !== subject);
  const ask = (by: string) => api.get("report", { ...selection, ...period(USUAL), by });
  const [report, other, overTime] = await Promise.all([ask(first), ask(second), ask(trendUnit(USUAL))]);
  const times = { ...selection, start: report.start_time, end: report.end_time };
  const [waste, top, { jobs }] = await Promise.all([
    api.get("waste", { ...times, by: "job", limit: FIRST_ROWS }),
    api.get("top", { ...selection, limit: FIRST_ROWS }),
    api.get("jobs", { ...times, limit: NEWEST_JOBS })]);
  const view = { ...selection, ...exactly(report) };
  const whose = subject === "user" && name === user ? undefined : whoseJobs(role);

  return [
    report.total.jobs === 0 ? empty("No job ran in this period", `${periodText(report)}.`, whose) : [
      h("p", "note", `${periodText(report)}. `, whose), reportTiles(report, selection), storms(waste), trend(overTime)],
    runningCard(top, selection),
    wasteCard(waste, view),
    report.total.jobs > 0 && h("div", "pair", partCard(report, selection), partCard(other, selection)),
    jobs.length > 0 && card("Newest jobs", link(address("jobs", view), "All jobs"),
      jobTable("jobs", jobs, subject === "application" ? jobColumns() : jobColumns(subject))),
  ];
}

export function subjectPage(subject: Subject): Page {
  return {
    tab: "reports",
    pauseSeconds: 30,
    title: (name) => `${sentence(subject)} ${name}`,
    controls: () => periodPicker(USUAL),
    content: async (view) => (view.name ? content(subject, view)
      : empty(`This address names no ${subject}`, link(address("reports", { by: subject }), `See each ${subject}`))),
  };
}
