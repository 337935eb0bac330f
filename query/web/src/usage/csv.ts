// A report as the CSV that `gridlog report --csv` prints.

import { h } from "../dom";
import { day, unix } from "../format";
import type { Report, ReportRow } from "../replies";

/** A text that a spreadsheet would take for a formula gets an apostrophe before it. */
function cell(value: string | number | null | undefined): string {
  if (typeof value !== "string") return String(value ?? "");

  const isFormula = /^[=+\-@\t\r]/.test(value);
  return isFormula || /[,;"\t\r\n]/.test(value) ? `"${isFormula ? "'" : ""}${value.replaceAll('"', '""')}"` : value;
}

function save(report: Report): void {
  const keys = [...report.by, ...Object.keys(report.total)] as (keyof ReportRow)[];
  const lines = [keys, ...report.rows.map((row) => keys.map((key) => cell(row[key])))].map((cells) => `${cells.join()}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));

  h("a", { href, download: `${report.cluster}-${day(unix(report.start_time))}-${day(unix(report.end_time) - 1)}-${report.by.join("-")}.csv` }).click();
  URL.revokeObjectURL(href);
}

export function csvButton(report: Report): HTMLElement {
  return h("button", { type: "button", class: "save", click: () => save(report) }, "Save as CSV");
}
