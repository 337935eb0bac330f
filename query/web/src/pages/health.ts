// The health page: the pipeline's faults, from `doctor`.

import { type Child, h } from "../dom";
import { amount, bytes, counted, duration, moment, number, sentence, shortened, words } from "../format";
import { byName } from "../hostlist";
import type { Page } from "../page";
import { presentNote, range, rangePicker } from "../range";
import type { Doctor } from "../replies";
import { address, changed, parameter } from "../route";
import { type Tone, badge, card, empty, link, meter, rowsShown, table, tile } from "../widgets";

const USUAL = "24h";
const FIRST_OF_A_KIND = 3;
const FIRST_RANGES = 10;
const TONES: Record<string, Tone | undefined> = { critical: "red", warning: "amber", silent: "red", heard: "green" };

type Host = Doctor["hosts"][number];
type Problem = Doctor["problems"][number];

function hostsOf({ hosts, cluster }: Problem): string | null {
  return hosts && `${shortened(hosts)} of ${cluster}`;
}

function describe(problem: Problem): Child {
  const { severity, hosts, text, remedy } = problem;
  const tone = TONES[severity] ?? "grey";

  return h("article", `finding ${tone}`,
    h("header", "", badge(words(severity), tone), h("h2", "", hosts ? `${hostsOf(problem)}: ${text}` : sentence(text))),
    remedy && h("p", "", sentence(remedy)));
}

/** The first few of each kind on each cluster, so that many of one kind hide no other. */
function faults({ status, problems }: Doctor, scope: string): Child {
  const all = problems.filter(({ severity }) => severity !== "note");
  const counts = new Map<string, number>();
  const shown = parameter("faults") === "all" ? all : all.filter(({ severity, cluster, check }) => {
    const kind = `${severity} ${cluster} ${check}`;
    const before = counts.get(kind) ?? 0;

    counts.set(kind, before + 1);
    return before < FIRST_OF_A_KIND;
  });

  return h("section", "findings",
    status === "ok" && h("article", "finding green", h("h2", "", "The pipeline is whole"), h("p", "", `No check found a fault on ${scope}.`)),
    shown.map(describe),
    shown.length < all.length && h("p", "more", `${number(all.length - shown.length)} more of these kinds. `,
      link(changed({ faults: "all" }), "Show all")));
}

function notes({ problems }: Doctor): Child {
  const all = problems.filter(({ severity }) => severity === "note");

  return all.length > 0 && card("Notes", "these need not be faults", table("notes", all, [
    { title: "Hosts", cell: hostsOf, kind: "text" },
    { title: "What was seen", cell: (note) => sentence(note.text), kind: "prose" },
    { title: "Remedy", cell: (note) => note.remedy, kind: "prose" }], { first: 3 }));
}

function tiles({ hosts, totals, loader }: Doctor, seesCentre: boolean): Child {
  return h("div", "tiles",
    tile("Hosts heard", number(totals.heard), `of ${number(hosts.length)}; ${number(totals.silent)} silent`),
    tile("Lines missing", number(totals.missing), `of ${number(totals.expected)} expected`),
    seesCentre && tile("Lines set aside", number(totals.rejected - totals.recovered), "and not loaded since"),
    tile("Greatest lag", amount(totals.lag_seconds, "s"),
      totals.lag_seconds !== null ? "from a node to the centre" : "no time of arrival is known"),
    seesCentre && tile("Loader behind", duration(loader?.behind_seconds),
      loader ? `${bytes(loader.behind_bytes)} of the archive wait` : "no archive is followed"));
}

function hostTable(hosts: Host[]): Child {
  const isSilent = ({ state }: Host) => Number(state === "silent" || state === "never_heard");
  const worst = [...hosts].sort((a, b) => isSilent(b) - isSilent(a)
    || Number(b.missing) - Number(a.missing) || byName(a.host_id, b.host_id));

  return table("hosts", worst, [
    { title: "Host", cell: (host) => link(address("node", { cluster: host.cluster }, host.host_id), host.host_id), kind: "text" },
    { title: "Cluster", cell: (host) => host.cluster, kind: "text" },
    { title: "State", cell: (host) => badge(words(host.state), TONES[host.state] ?? "grey") },
    { title: "Last heard", cell: (host) => moment(host.last_heard, true) },
    { title: "Lag", cell: (host) => amount(host.lag_seconds, "s"), kind: "number" },
    { title: "Clock skew", cell: (host) => amount(host.skew_seconds, "s"), kind: "number" },
    { title: "Lines received", cell: (host) => number(host.received), kind: "number" },
    { title: "Missing", cell: (host) => number(host.missing), kind: "number" },
    { title: "Dropped", cell: (host) => number(host.dropped), kind: "number" },
  ], { first: 10 });
}

function missingRanges({ missing, missing_ranges: count }: Doctor): Child {
  return count > 0 && card(`${counted(count, "range")} of missing lines`, null, table("missing", missing, [
    { title: "Host", cell: (gap) => gap.host_id, kind: "text" },
    { title: "Cluster", cell: (gap) => gap.cluster, kind: "text" },
    { title: "Lines", cell: (gap) => number(gap.lines), kind: "number" },
    { title: "After", cell: (gap) => moment(gap.after, true) },
    { title: "Before", cell: (gap) => moment(gap.before, true) },
  ], { first: FIRST_RANGES, isCut: count > missing.length }));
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
  needsNoData: true,
  title: () => "Pipeline health",
  controls: () => rangePicker(USUAL, ["1h", "6h", "24h", "7d", "30d"]),
  async content({ api, role }) {
    if (role !== "operator" && role !== "administrator")
      return empty("This page is for the cluster's administrators", "If figures seem to be missing, tell those who run the cluster.");

    // An operator's answer covers every cluster, as the command's does.
    const doctor = await api.get("doctor", {
      start: range(USUAL).start, limit: rowsShown("missing", FIRST_RANGES), ...(role === "operator" && { cluster: null }) });
    const scope = role === "operator" ? "any cluster" : `the cluster ${api.cluster}`;
    return [presentNote("These checks"), tiles(doctor, role === "operator"), faults(doctor, scope),
      doctor.hosts.length > 0 && card(counted(doctor.hosts.length, "host"), "those with trouble first", hostTable(doctor.hosts)),
      missingRanges(doctor), notes(doctor), centre(doctor)];
  },
};
