// Fields for a range of whole days in the browser's time zone, the last included.

import { h } from "./dom";
import { day } from "./format";
import { zoom, zoomed } from "./range";

/** A form, so that half a date asks nothing. */
export function dateForm(): HTMLElement {
  const shown = zoomed();
  const date = (name: string, label: string, seconds?: number) => h("input", {
    type: "date", name, "aria-label": label, required: true, min: "1970-01-02", max: "9998-12-31", value: seconds && day(seconds),
  });
  const first = date("from", "First day", shown && Number(shown.start));
  const last = date("to", "Last day", shown && Number(shown.end) - 1);
  const submit = (event: Event) => {
    const [from, to] = [first.value, last.value].sort();

    event.preventDefault();
    zoom(Date.parse(`${from}T00:00`) / 1000, Date.parse(`${to}T24:00`) / 1000);
  };

  return h("form", { class: "dates", submit }, first, "to", last, h("button", {}, "Show"));
}
