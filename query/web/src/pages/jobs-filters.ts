// The controls of the list of jobs, and the selection that its address stands for.

import { type Child, h } from "../dom";
import { day } from "../format";
import { range, rangePicker, zoomed } from "../range";
import { type Parameters, change, parameter } from "../route";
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
  return { ...Object.fromEntries(NAMES.map((name) => [name, parameter(name)])), ...(!isAllTime() && { start, end }) };
}

/** Paper has no controls to show them. */
export function printedFilters(): Child {
  const given = NAMES.filter(parameter).map((name) => `${name}: ${parameter(name)}`);
  return given.length > 0 && h("p", "printed", `Filters: ${given.join("; ")}`);
}

/** Whole days in the browser's time zone, the last included. A form, so that half a date asks nothing. */
function dateForm(): Child {
  const shown = zoomed();
  const date = (name: string, seconds: number | undefined) =>
    h("input", { type: "date", name, required: true, min: "1970-01-02", value: seconds && day(seconds) });
  const [first, last] = [date("from", shown && Number(shown.start)), date("to", shown && Number(shown.end) - 1)];

  return h("form", {
    submit(event) {
      const [from, to] = [first.value, last.value].sort();

      event.preventDefault();
      change({ from: Date.parse(`${from}T00:00`) / 1000, to: Date.parse(`${to}T24:00`) / 1000 });
    },
  }, h("label", "", "From ", first), h("label", "", "to ", last), h("button", { type: "submit" }, "Show"));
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
