// The controls of the list of jobs, and the selection that its address stands for.

import { dateForm } from "../dates";
import { type Child, h } from "../dom";
import { filterText } from "../page";
import { range, rangePicker, zoomed } from "../range";
import { type Parameters, parameter, parametersOf } from "../route";
import { choice, field } from "../widgets";

const USUAL = "24h";
const RANGES = ["1h", "6h", "24h", "7d", "30d", "365d", "all"];
const MORE_FIELDS = Object.entries({
  partition: "Partition", qos: "QOS", application: "Application", hosts: "Nodes", name: "Exact name", jobs: "Job ids" });
const FOLDED_NAMES = ["only", ...MORE_FIELDS.map(([name]) => name)];
/** In the address and in the request alike. */
const NAMES = ["search", "user", "account", "state", "finding", ...FOLDED_NAMES];

const isAllTime = () => parameter("range") === "all" && !zoomed();

export function selection(): Parameters {
  const { start, end } = range(USUAL);
  return { ...parametersOf(...NAMES), ...(!isAllTime() && { start, end }) };
}

export function filtersInWords(): Child {
  const text = filterText(parametersOf(...NAMES));
  return text && h("p", "caption", text);
}

export function filters(): Child {
  return [rangePicker(USUAL, RANGES), h("div", "filters",
    field("search", "Job name or id"), field("user", "User"), field("account", "Account"),
    choice("state", "State", [["", "Any state"], ["running", "Running"], ["pending", "Pending"],
      ["completed", "Completed"], ["failed,timeout,out_of_memory,node_fail,boot_fail", "Failed in any way"],
      ["timeout", "Timed out"], ["out_of_memory", "Out of memory"], ["cancelled", "Cancelled"]]),
    choice("finding", "Findings", [["", "With or without findings"], ["any", "With findings"]]),
    h("details", { class: "more-filters", open: Boolean(zoomed()) || FOLDED_NAMES.some(parameter) },
      h("summary", "", "Dates and more filters"),
      h("div", "", dateForm(), MORE_FIELDS.map(([name, label]) => field(name, label)),
        choice("only", "In the period", [["", "Waited or ran in the period"], ["ran", "Ran in the period"],
          ["failed", "Ran in the period, and failed"]]))))];
}
