// The tables of a job's steps, nodes, sockets, GPUs and file systems.

import { type Child, h } from "../dom";
import { amount, bytes, duration, moment, number, percent } from "../format";
import { JOB_METRICS } from "../metrics";
import type { Attempt, DetailRow } from "../replies";
import { address } from "../route";
import { type TableColumn, card, link, notice, table } from "../widgets";
import { during } from "./identity";

const FIRST_ROWS = 16;
const ALWAYS_COMPARED = ["cpu_pct", "gpu_busy_pct", "gflops", "peak_used_bytes"];
const UNEVEN = 0.1;
const MARKS: Record<string, string | undefined> = { shared: "*", estimated: "~" };
const MARK_NOTES = Object.entries({ shared: "* shared with other jobs", estimated: "~ estimated" });

/** A figure's key, its title, and its format unless it is text. */
type Field = [string, string, ((value: number) => string)?];

const watts = (value: number) => amount(value, "W");
const rate = (value: number) => amount(value, "bytes/s");
const NODE: Field = ["host_id", "Node"];
const COVERAGE: Field = ["coverage_pct", "Coverage", percent];

/** The first `keys` fields name a row. */
const SECTIONS: { name: string; title: string; note?: string; keys: number; fields: Field[] }[] = [
  { name: "steps", title: "Steps", keys: 1, fields: [["step", "Step"], ["name", "Name"], ["command", "Command"],
    ["nodes", "Nodes", number], ["tasks", "Tasks", number], ["cpus", "CPUs", number], ["began", "Started"],
    ["elapsed_seconds", "Elapsed", duration], ["cpu_seconds", "CPU time", duration],
    ["peak_charged_bytes", "Memory and cache", bytes], ["failed", "Failed", (failed) => (failed ? "yes" : "no")]] },
  { name: "hosts", title: "Nodes", keys: 1, fields: [NODE, ["cores", "Cores", number], ["cpu_pct", "CPU", percent],
    ["peak_used_bytes", "Peak memory", bytes], ["gflops", "GFLOP/s", number], ["mem_gb_per_s", "Memory GB/s", number],
    ["gpu_busy_pct", "GPU", percent], ["gpu_mem_bytes", "GPU memory", bytes], ["io_bytes_per_s", "I/O", rate],
    ["fabric_bytes_per_s", "Fabric", rate], ["power_w", "Power", watts], COVERAGE] },
  { name: "sockets", title: "Sockets", keys: 2, fields: [NODE, ["part", "Socket"], ["cpu_busy_pct", "CPU", percent],
    ["gflops", "GFLOP/s", number], ["vector_pct", "Vectorised", percent], ["ipc", "IPC", number], ["clock_ghz", "GHz", number],
    ["mem_gb_per_s", "Memory GB/s", number], ["peak_used_bytes", "Peak memory", bytes],
    ["energy_j", "Energy", (joules) => amount(joules / 3600, "Wh")], COVERAGE] },
  { name: "gpus", title: "GPUs", keys: 2, fields: [NODE, ["part", "GPU"], ["model", "Model"], ["busy_pct", "Busy", percent],
    ["sm_pct", "SMs busy", percent], ["peak_used_bytes", "Peak memory", bytes], ["mem_total_bytes", "Of", bytes],
    ["power_w", "Power", watts], ["nvlink_bytes", "NVLink", bytes], ["pcie_bytes", "PCIe", bytes], COVERAGE] },
  { name: "gpu_health", title: "GPU health", keys: 2, fields: [NODE, ["part", "GPU"], ["temperature_c", "Hottest, °C", number],
    ["xids", "Xid events", number], ["xid", "Last Xid", String], ["ecc_errors", "ECC errors", number],
    ["throttled_power_pct", "Power-capped", percent], ["throttled_heat_pct", "Too hot", percent],
    ["throttled_brake_pct", "Power brake", percent]] },
  { name: "filesystems", title: "File systems", note: "while it had a node alone", keys: 1, fields: [["part", "File system"],
    ["read_bytes", "Read", bytes], ["write_bytes", "Written", bytes], ["reads", "Reads", number], ["writes", "Writes", number],
    ["opens", "Opens", number], ["meta_ops", "Metadata operations", number], COVERAGE] },
];

function howOf(row: DetailRow, [key, , format]: Field): string | undefined {
  if (!format || key === "coverage_pct" || row[key] == null) return undefined;
  return typeof row.how === "object" ? row.how[key] : row.how;
}

const nodeLink = (job: Attempt, host: string) => link(address("node", during(job), host), host);

function columnOf(job: Attempt, field: Field): TableColumn<DetailRow> {
  const [key, title, format] = field;

  return {
    title, kind: format ? "number" : "text",
    cell(row) {
      const value = row[key];

      if (typeof value === "string") return key === "host_id" ? nodeLink(job, value) : key === "began" ? moment(value, true) : value;
      return typeof value === "number" ? `${MARKS[howOf(row, field) ?? ""] ?? ""}${(format ?? String)(value)}` : null;
    },
  };
}

/** The figures in which its nodes are compared, the most uneven first. That is from 0, if they are alike, to 1. */
function spreadFigures({ figures }: Attempt) {
  return JOB_METRICS.flatMap(({ key, title, unit }) => {
    const { least, greatest, nodes, how } = figures[key] ?? {};
    if (!least || !greatest?.value || !nodes || nodes < 2 || key === "cores_busy" || key === "mem_used_bytes") return [];

    const unevenness = 1 - (least.value ?? 0) / greatest.value;
    return ALWAYS_COMPARED.includes(key) || unevenness >= UNEVEN ? [{ title, unit, how, least, greatest, unevenness }] : [];
  }).sort((a, b) => b.unevenness - a.unevenness);
}

/** The nodes that a finding names, and then the ends of the most uneven figures. */
function standingOut(job: Attempt): string[] {
  return [...job.findings.flatMap(({ host_id }) => host_id ?? []),
    ...spreadFigures(job).flatMap(({ least, greatest, unevenness }) => (unevenness > 0 ? [least.host_id, greatest.host_id] : []))];
}

export function byNode(job: Attempt, tableSuffix: string): Child {
  const rows = spreadFigures(job);
  const end = (title: string, key: "least" | "greatest"): TableColumn<(typeof rows)[number]> => ({
    title, kind: "prose",
    cell: (row) => [amount(row[key].value, row.unit), " on ", row.unevenness > 0 ? nodeLink(job, row[key].host_id) : "each"],
  });

  return rows.length > 0 && card("How its nodes differ", null, table(`by_node${tableSuffix}`, rows, [
    { title: "Figure", kind: "prose", cell: ({ title, how }) => [title, how !== "measured" && h("span", "note", ` (${how})`)] },
    end("Least", "least"), end("Greatest", "greatest")]));
}

function omissions({ detail, suspended_seconds }: Attempt): Child {
  if (detail?.too_large)
    return notice("amber", "It has too many samples to read all its sockets, GPUs and file systems. Choose some nodes at the top of the page.");
  if (detail?.pruned_before)
    return notice("amber", `Samples before ${moment(detail.pruned_before)} are no longer kept, so what its sockets, GPUs and file systems did until then is gone.`);
  return Boolean(detail && suspended_seconds) && h("p", "caption", "Sockets and GPUs include the time in which it was suspended.");
}

/** Columns that nothing measured are left out. A table that is cut begins with the nodes that stand out. */
export function details(job: Attempt, tableSuffix: string): Child {
  const { nodes, sockets, gpus, filesystems } = job.detail ?? {};
  const rowsOf: Record<string, DetailRow[] | undefined> = { steps: job.step_totals, hosts: nodes, sockets, gpus, gpu_health: gpus, filesystems };
  const first = standingOut(job);
  const rank = ({ host_id }: DetailRow) => (host_id && first.includes(host_id) ? first.indexOf(host_id) : first.length);

  return [SECTIONS.map(({ name, title, note, keys, fields }) => {
    const rows = rowsOf[name] ?? [];
    const shown = fields.filter(([key]) => rows.some((row) => row[key] != null));
    const isRanked = rows.length > FIRST_ROWS && fields.includes(NODE) && first.length > 0;
    const marks = MARK_NOTES.filter(([how]) => rows.some((row) => shown.some((field) => howOf(row, field) === how)));

    return shown.length > keys && card(title,
      [note, isRanked && "the nodes that stand out come first", ...marks.map(([, text]) => text)].filter(Boolean).join("; "),
      table(name + tableSuffix, isRanked ? [...rows].sort((a, b) => rank(a) - rank(b)) : rows,
        shown.map((field) => columnOf(job, field)), { first: FIRST_ROWS }));
  }), omissions(job)];
}
