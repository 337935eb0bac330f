// The health page: the pipeline's faults, from `doctor`.

import { type Child, h } from "../dom";
import { amount, bytes, counted, duration, moment, number, sentence, shortened, words } from "../format";
import { byName } from "../hostlist";
import type { Page } from "../page";
import { range, rangePicker } from "../range";
import type { Doctor, Maybe } from "../replies";
import { address } from "../route";
import { type Tone, badge, card, empty, link, meter, more, rowsShown, table, tile } from "../widgets";

const USUAL = "24h";
const TONES: Record<string, Tone | undefined> = { critical: "red", warning: "amber", silent: "red", heard: "green" };

type Host = Doctor["hosts"][number];
type Problem = Doctor["problems"][number];

function describe({ severity, hosts, text, remedy }: Problem): Child {
  const tone = TONES[severity] ?? "grey";

  return h("article", `finding ${tone}`,
    h("header", "", badge(words(severity), tone), h("h2", "", hosts ? `${shortened(hosts)}: ${text}` : sentence(text))),
    remedy && h("p", "", sentence(remedy)));
}

function faults({ status, problems }: Doctor): Child {
  const all = ["critical", "warning"].flatMap((severity) => problems.filter((each) => each.severity === severity));
  const most = rowsShown("faults", 8);

  return h("section", "findings",
    status === "ok" && h("article", "finding green", h("h2", "", "The pipeline is whole"), h("p", "", "No check found a fault.")),
    all.slice(0, most).map(describe), all.length > most && more("faults", most, all.length));
}

function notes({ problems }: Doctor): Child {
  const all = problems.filter(({ severity }) => severity !== "critical" && severity !== "warning");

  return all.length > 0 && card("Notes", "these need not be faults", table("notes", all, [
    { title: "Hosts", cell: (note) => note.hosts, kind: "text" },
    { title: "What was seen", cell: (note) => sentence(note.text), kind: "prose" },
    { title: "Remedy", cell: (note) => note.remedy, kind: "prose" }], { first: 3 }));
}

function totals({ hosts, rejected, loader }: Doctor, seesCentre: boolean): Child {
  const sum = (values: Maybe[]) => values.reduce<number>((a, b) => a + (b ?? 0), 0);
  const lags = hosts.flatMap((host) => host.lag_seconds ?? []);

  return h("div", "tiles",
    tile("Hosts heard", number(hosts.filter((host) => host.state === "heard").length), `of ${number(hosts.length)}`),
    tile("Lines missing", number(sum(hosts.map((host) => host.missing))),
      `beside ${number(sum(hosts.map((host) => host.received)))} received`),
    seesCentre && tile("Lines set aside", number(sum(rejected.map((each) => each.lines - each.recovered))), "and not loaded since"),
    tile("Greatest lag", amount(lags.length > 0 ? lags.reduce((a, b) => Math.max(a, b)) : null, "s"),
      lags.length > 0 ? "from a node to the centre" : "no time of arrival is known"),
    seesCentre && tile("Loader behind", duration(loader?.behind_seconds),
      loader ? `${bytes(loader.behind_bytes)} of the archive wait` : "no archive is followed"));
}

function hostTable(hosts: Host[]): Child {
  const worst = [...hosts].sort((a, b) => Number(a.state === "heard") - Number(b.state === "heard")
    || Number(b.missing) - Number(a.missing) || byName(a.host_id, b.host_id));

  return table("hosts", worst, [
    { title: "Host", cell: (host) => link(address("node", {}, host.host_id), host.host_id), kind: "text" },
    { title: "State", cell: (host) => badge(words(host.state), TONES[host.state] ?? "grey") },
    { title: "Last heard", cell: (host) => moment(host.last_heard, true) },
    { title: "Lag", cell: (host) => amount(host.lag_seconds, "s"), kind: "number" },
    { title: "Clock skew", cell: (host) => amount(host.skew_seconds, "s"), kind: "number" },
    { title: "Lines received", cell: (host) => number(host.received), kind: "number" },
    { title: "Missing", cell: (host) => number(host.missing), kind: "number" },
  ], { first: 10 });
}

function centre({ rejected, space = [], certificates = [] }: Doctor): Child {
  return [
    rejected.length > 0 && card("Lines set aside", null, table("rejected", rejected, [
      { title: "Reason", cell: (each) => each.reason },
      { title: "Lines", cell: (each) => number(each.lines), kind: "number" },
      { title: "Loaded since", cell: (each) => number(each.recovered), kind: "number" },
      { title: "Example", cell: (each) => h("code", { title: each.example ?? "" }, each.example), kind: "text" }])),
    space.length > 0 && card("Disks", null, table("space", space, [
      { title: "Holds", cell: (disk) => words(disk.what) },
      { title: "Path", cell: (disk) => disk.path, kind: "text" },
      { title: "Size", cell: (disk) => bytes(disk.file_bytes), kind: "number" },
      { title: "Free", cell: (disk) => bytes(disk.free_bytes), kind: "number" },
      { title: "Disk full", kind: "number", cell: ({ free_bytes: free, disk_bytes: all }) =>
        meter(all && free !== null ? 100 - 100 * free / all : null, "blue") }])),
    certificates.length > 0 && card("Certificates", null, table("certificates", certificates, [
      { title: "Path", cell: (each) => each.path },
      { title: "Expires", cell: (each) => moment(each.expires) },
      { title: "Days left", cell: (each) => number(each.days_left), kind: "number" }], { first: 10 })),
  ];
}

export const health: Page = {
  tab: "health",
  title: () => "Pipeline health",
  controls: () => rangePicker(USUAL, ["1h", "6h", "24h", "7d", "30d"]),
  async content({ api, role }) {
    if (role !== "operator" && role !== "administrator")
      return empty("This page is for administrators", "If figures seem to be missing, tell those who run the cluster.");

    const doctor = await api.get("doctor", { start: range(USUAL).start });
    return [totals(doctor, role === "operator"), faults(doctor),
      doctor.hosts.length > 0 && card(counted(doctor.hosts.length, "host"), "those with trouble first", hostTable(doctor.hosts)),
      notes(doctor), centre(doctor)];
  },
};
