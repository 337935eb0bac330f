// The report of a job array, or of a batch of wrapped tasks.

import { type Child, h, styled } from "../dom";
import { amount, bytes, counted, duration, hours, moment, number, percent } from "../format";
import type { Job, JobArray, Maybe, Result, Spread } from "../replies";
import { countStates, jobColumns, jobLink, jobTable, pickedColumns } from "../results";
import { parameter } from "../route";
import { card, empty, facts, more, rowsShown, table, tile } from "../widgets";
import { findings } from "./findings";
import { asked, held, owner, timeLimit } from "./identity";

export const FIRST_TASKS = 50;
const FIRST_FAILED = 50;
const FIRST_OUTLIERS = 10;

type Measure = [string, (value: Maybe) => string];

const MEASURES = new Map<string, Measure>([
  ["elapsed_seconds", ["Time", duration]], ["cpu_pct", ["CPU", percent]], ["peak_used_bytes", ["Memory", bytes]],
  ["gpu_busy_pct", ["GPU", percent]], ["gflops", ["Arithmetic", (value) => amount(value, "GFLOP/s")]],
]);

const measureOf = (key: string): Measure => MEASURES.get(key) ?? [key, number];

function heading(array: JobArray, task: Result): Child {
  const isSlurms = task.job !== null;

  return facts([
    [isSlurms ? "Array" : "Batch", h("bdi", "name", (isSlurms && task.name) || counted(array.tasks, "task"))], ...owner(task),
    ["Submitted", moment(array.submitted)], ["A task asks for", isSlurms && (asked(task) || held(task))], ["Time limit", timeLimit(task)],
  ]);
}

function totals(array: JobArray): Child {
  const hasGpus = Boolean(array.gpu_seconds);

  return h("div", "tiles",
    tile("Tasks", number(array.tasks), countStates(array.states)),
    tile("Held", hours(array.core_seconds), ["core-hours", hasGpus && `, and ${hours(array.gpu_seconds)} GPU-hours`]),
    tile("Wasted", number(array.wasted_core_hours), ["core-hours", hasGpus && `, and ${number(array.wasted_gpu_hours)} GPU-hours`]),
    tile("Coverage", percent(array.coverage_pct), "of the tasks' time"));
}

/** A bar for each task that has started, or for the mean of some neighbours. */
function bars([title, format]: Measure, { by_task: values }: Spread, starts: string[]): Child {
  const top = format === percent ? 100 : Math.max(...values.map(Number));

  return h("div", { class: "by-task", role: "img", "aria-label": `${title} by task, from 0 to ${format(top)}` },
    values.map((value, i) => styled(
      h("span", { class: value === null ? "gap" : undefined, title: `From ${starts[i]}: ${value === null ? "not measured" : format(value)}` }),
      { height: `${value === null ? 100 : Math.min(100, 100 * value / (top || 1))}%` })));
}

function spreadsCard({ spreads, by_task_starts: starts }: JobArray): Child {
  const rows = Object.entries(spreads).flatMap(([key, spread]) => (spread ? [{ measure: measureOf(key), spread }] : []));
  const figure = (title: string, key: "least" | "median" | "greatest") =>
    ({ title, kind: "number" as const, cell: ({ measure: [, format], spread }: (typeof rows)[number]) => format(spread[key]) });

  return rows.length > 0 && card("Spread over the tasks",
    rows.some(({ spread }) => spread.tasks > starts.length) && "a bar is the mean of neighbouring tasks",
    table("spreads", rows, [
      { title: "Figure", cell: ({ measure: [title] }) => title },
      figure("Least", "least"), figure("Median", "median"), figure("Greatest", "greatest"),
      { title: "By task, first to last", cell: ({ measure, spread }) => bars(measure, spread, starts) },
    ]));
}

function outliersCard({ outliers, outlier_count: count, last_submitted: submitted }: JobArray): Child {
  return count > 0 && card(counted(count, "outlier"), count > outliers.length && `the ${outliers.length} furthest from the median`,
    table("outliers", outliers, [
      { title: "Task", cell: ({ id }) => jobLink({ id, submitted }), kind: "text" },
      { title: "Figure", cell: ({ measure }) => measureOf(measure)[0] },
      { title: "Its value", cell: ({ measure, value }) => measureOf(measure)[1](value), kind: "number" },
      { title: "Median", cell: ({ measure, median }) => measureOf(measure)[1](median), kind: "number" },
    ], { first: FIRST_OUTLIERS }));
}

function failedCard({ failed, last_submitted: submitted }: JobArray): Child {
  const most = rowsShown("failed", FIRST_FAILED);

  return failed.length > 0 && card(counted(failed.length, "failed task"), null,
    h("p", "failed-tasks", failed.slice(0, most).map((id) => [jobLink({ id, submitted }), " "])),
    failed.length > most && more("failed", most, failed.length));
}

export function arrayReport(array: JobArray, { attempts: tasks, has_more }: Job): Child {
  const [first] = tasks;
  const hasFigures = Boolean(array.coverage_pct) || tasks.some((task) => task.known_from !== null || task.accounting);
  const columns = [...pickedColumns("id"), ...first?.job === null ? pickedColumns("name") : [], ...pickedColumns("state", "started"),
    ...jobColumns("id", "name", "user", "account", "state", "submitted")];

  return [
    first && heading(array, first), totals(array),
    array.by_task_starts.length === 0 ? h("div", "card", empty("No task has started")) : findings(array, hasFigures, array.last_submitted),
    spreadsCard(array), failedCard(array), outliersCard(array),
    card("Tasks", null, jobTable("tasks", tasks, columns,
      { first: FIRST_TASKS, sorted: parameter("sort") ?? "none", isCut: has_more })),
  ];
}
