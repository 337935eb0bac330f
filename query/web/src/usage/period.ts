// The period of a report: one of the calendar's, the last days, or from and to.

import { dateForm } from "../dates";
import { type Child, h } from "../dom";
import { moment, unix } from "../format";
import { UNZOOMED, preset as rangePreset, zoomChip, zoomed } from "../range";
import type { CalendarKey, Period } from "../replies";
import { type Parameters, changed, parameter } from "../route";
import { segments } from "../widgets";

const DAY = 86400;
const OFFERED = new Map([["24h", "24h"], ["7d", "7d"], ["30d", "30d"], ["this-month", "This month"],
  ["last-month", "Last month"], ["last-quarter", "Last quarter"], ["this-year", "This year"], ["last-year", "Last year"]]);

/** One of those offered, or a range that came along from another page. */
function preset(usual: string): string {
  const asked = parameter("range") ?? usual;
  return OFFERED.has(asked) ? asked : rangePreset(usual);
}

/** As the parameters of `report`. */
export function period(usual: string): Parameters {
  const [shown, name] = [zoomed(), preset(usual)];

  return {
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    ...(shown ? { start: shown.start, end: shown.end } : /^\d/.test(name) ? { start: `now-${name}` } : { period: name }),
  };
}

/** For a link to another page that has such a period. */
export function samePeriod(usual: string): Parameters {
  const shown = zoomed();
  return shown ? { from: shown.start, to: shown.end } : { range: preset(usual) };
}

/** For a link to any page, over exactly the time that a reply covers. */
export function exactly({ start_time, end_time }: Period): Parameters {
  return { from: unix(start_time), to: unix(end_time) };
}

/** The unit that gives a trend a readable number of columns. */
export function trendUnit(usual: string): CalendarKey {
  const days = (zoomed()?.seconds ?? (/year|365d/.test(preset(usual)) ? 365 * DAY : 0)) / DAY;
  return days <= 93 ? "day" : days <= 367 ? "week" : "month";
}

export function periodText({ start_time, end_time }: Period): string {
  return `From ${moment(start_time)} to ${moment(end_time)}`;
}

/** The other controls go on the row of the dates. */
export function periodPicker(usual: string, ...others: Child[]): Child {
  const brought: [string, string][] = OFFERED.has(preset(usual)) ? [] : [[preset(usual), preset(usual)]];

  return [
    zoomChip(),
    segments("Period", [...brought, ...OFFERED].map(([name, label]) =>
      ({ label, href: changed({ ...UNZOOMED, range: name }), isCurrent: !zoomed() && name === preset(usual) }))),
    others.length > 0 ? h("div", "filters even", others, dateForm()) : dateForm(),
  ];
}
