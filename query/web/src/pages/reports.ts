// What a period used, by any one or two keys.

import { h } from "../dom";
import { counted } from "../format";
import { type Page, filterText, whoseJobs } from "../page";
import { parameter, parametersOf } from "../route";
import { csvButton } from "../usage/csv";
import { period, periodPicker, periodText, samePeriod, trendUnit } from "../usage/period";
import { KEY_TITLES, isCalendarKey, reportTable, reportTiles } from "../usage/report";
import { groupsOverTime, trend } from "../usage/trend";
import { card, choice, empty, field } from "../widgets";

const USUAL = "this-month";

function keyOptions(before: string): [string, string][] {
  return Object.entries(KEY_TITLES).map(([key, title]) => [key, `${before} ${key === "qos" ? title : title.toLowerCase()}`]);
}

export const reports: Page = {
  tab: "reports",
  pauseSeconds: 60,
  title: () => "Reports",
  controls: () => periodPicker(USUAL,
    choice("by", "Group", keyOptions("By")), choice("then", "Second group", [["", "Then by…"], ...keyOptions("Then by")]),
    field("user", "User"), field("account", "Account"), field("application", "Application"), field("partition", "Partition")),
  async content({ api, role }) {
    const selection = parametersOf("user", "account", "application", "partition");
    const ask = (by: string) => api.get("report", { ...selection, ...period(USUAL), by });
    const by = [parameter("by") ?? "account", parameter("then")].filter(Boolean).join();
    const trendBy = by.split(",").find(isCalendarKey) ?? trendUnit(USUAL);
    const [report, overTime] = await Promise.all([ask(by), by !== trendBy && ask(trendBy)]);
    const [unit, key] = [report.by.find(isCalendarKey), report.by.find((each) => !isCalendarKey(each))];

    if (report.total.jobs === 0)
      return empty(report.selected ? "No such job ran in this period" : "No job ran in this period", `${periodText(report)}.`, whoseJobs(role));
    return [
      h("p", "note", `${periodText(report)}. `, filterText(selection), whoseJobs(role)),
      reportTiles(report, selection),
      unit && key && report.by.length === 2 && groupsOverTime(report, key, unit),
      trend(overTime || report),
      card(`By ${report.by.join(" and ")}`, [h("span", "", counted(report.rows.length, "row")), csvButton(report)],
        reportTable("report", report, selection, samePeriod(USUAL))),
    ];
  },
};
