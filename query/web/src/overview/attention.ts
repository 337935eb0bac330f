// What needs attention: jobs that waste now, suspect hosts, and faults of the pipeline.

import { type Child, h } from "../dom";
import { counted, duration, sentence, shortened, words } from "../format";
import { evidenceOf, withSuspects } from "../hosts";
import { type View, whoseJobs } from "../page";
import type { Doctor, Host, Top } from "../replies";
import { address } from "../route";
import { slowPart } from "../slow";
import { wastingTable } from "../usage/activity";
import { badge, card, link } from "../widgets";

const MOST_JOBS = 6;
const MOST_ITEMS = 3;

const calm = (text: string) => h("p", "calm", text);

function wasting(top: Top, role: string): Child {
  if (top.by !== "job") return null;
  if (top.rows.length === 0)
    return calm(`No job${whoseJobs(role) ? " that you may see" : ""} was measured leaving its cores or GPUs unused.`);
  return [wastingTable(top.rows), h("p", "more",
    `${counted(top.total.jobs, "job")} in all, judged by the last ${duration(top.window_seconds)}. `, whoseJobs(role))];
}

function suspects(hosts: Host[]): Child {
  if (hosts.length === 0) return calm("None was found to do worse than its peers.");
  return [
    h("ul", { class: "items", "data-name": "suspects" }, hosts.slice(0, MOST_ITEMS).map((host) =>
      h("li", "", link(address("node", { range: "7d" }, host.host_id), host.host_id), ": ", evidenceOf(host)))),
    hosts.length > MOST_ITEMS && h("p", "more", link(address("nodes", { state: "suspect" }), `All ${counted(hosts.length, "suspect")}`)),
  ];
}

function pipeline({ problems, hosts }: Doctor): Child {
  const faults = problems.filter(({ severity }) => severity !== "note");

  if (faults.length === 0) return calm(hosts.length > 0 ? "No check found a fault." : "No host has been heard.");
  return [
    h("ul", { class: "items", "data-name": "faults" }, faults.slice(0, MOST_ITEMS).map(({ severity, cluster, hosts: list, text }) =>
      h("li", "", badge(words(severity), severity === "critical" ? "red" : "amber"), " ",
        list ? `${shortened(list)} of ${cluster}: ${text}` : sentence(text)))),
    faults.length > MOST_ITEMS && h("p", "more", `And ${counted(faults.length - MOST_ITEMS, "more fault")}.`),
  ];
}

export function attention({ api, role }: View): Child {
  return h("div", "attention",
    role !== "summary" && card("Jobs wasting now", link(address("top", { sort: "wasting" }), "All of them"),
      slowPart(api, "top", { wasting: 1, limit: MOST_JOBS }, 30, (top) => wasting(top, role))),
    h("div", "",
      card("Suspect hosts", "in the last 7 days", withSuspects(api, suspects)),
      (role === "operator" || role === "administrator") && card("Pipeline", link(address("health"), "Details"),
        slowPart(api, "doctor", { limit: 1, ...(role === "operator" && { cluster: null }) }, 30, pipeline))));
}
