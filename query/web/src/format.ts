// Figures for people. What was not measured is a dash, never a zero.

type Value = number | null | undefined;

export const GAP = "–";

const formats = [0, 1, 2, 3, 4].map((digits) =>
  new Intl.NumberFormat("en-US", { maximumFractionDigits: digits }));

/** To three significant digits, or whole. */
export function number(value: Value): string {
  if (value == null || !Number.isFinite(value)) return GAP;

  const digits = [100, 10, 1, 0.01, 0].findIndex((least) => Math.abs(value) >= least);
  return formats[digits]?.format(value) ?? GAP;
}

export function counted(value: number, noun: string, plural = `${noun}s`): string {
  return `${number(value)} ${value === 1 ? noun : plural}`;
}

/** The multiple of a unit that suits values up to the greatest. */
export function scale(unit: string, greatest: number): { divisor: number; unit: string } {
  const isBytes = unit.startsWith("bytes");
  const base = isBytes ? 1024 : 1000;
  const prefixes = isBytes ? ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]
    : unit === "W" || unit === "Wh" ? ["", "k", "M"] : [""];
  const power = Math.min(prefixes.length - 1,
    Math.floor(Math.log(Math.max(greatest, 1)) / Math.log(base) + 1e-9));

  return { divisor: base ** power, unit: `${prefixes[power]}${unit.replace(/^bytes/, "")}` };
}

export function amount(value: Value, unit: string): string {
  if (value == null || !Number.isFinite(value)) return GAP;
  if (unit === "%") return `${value.toFixed(value === 0 || value === 100 ? 0 : 1)}%`;

  const to = scale(unit, value);
  return `${number(value / to.divisor)} ${to.unit}`.trimEnd();
}

export const percent = (value: Value) => amount(value, "%");
export const bytes = (value: Value) => amount(value, "bytes");
export const hours = (seconds: Value) => number(seconds == null ? null : seconds / 3600);

/** The time of a resource such as "core", in a unit that shows it. */
export function heldTime(seconds: Value, resource: string): string {
  if (seconds == null) return GAP;
  if (seconds < 1) return `under 1 ${resource}-second`;
  if (seconds >= 360) return counted(seconds / 3600, `${resource}-hour`);
  return seconds >= 99.5 ? counted(Math.round(seconds / 60), `${resource}-minute`)
    : counted(Math.round(seconds), `${resource}-second`);
}

export function duration(seconds: Value): string {
  if (seconds == null) return GAP;
  if (seconds < 10) return `${Math.floor(10 * seconds) / 10} s`;

  const s = Math.floor(seconds);
  const parts = [[s / 86400, "d"], [s / 3600 % 24, "h"], [s / 60 % 60, "min"], [s % 60, "s"]] as const;
  const first = parts.findIndex(([count]) => count >= 1);

  return parts.slice(first, first + 2).filter(([count]) => count >= 1)
    .map(([count, unit]) => `${Math.floor(count)} ${unit}`).join(" ");
}

export const unix = (time: string) => Date.parse(time) / 1000;

const two = (value: number) => String(value).padStart(2, "0");

export function clock(seconds: number, withSeconds = false): string {
  const at = new Date(seconds * 1000);
  return [at.getHours(), at.getMinutes(), ...(withSeconds ? [at.getSeconds()] : [])].map(two).join(":");
}

export function day(seconds: number): string {
  const at = new Date(seconds * 1000);
  return `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
}

export function moment(time: string | number | null, withSeconds = false): string {
  if (time === null) return GAP;

  const seconds = typeof time === "string" ? unix(time) : time;
  return `${day(seconds)} ${clock(seconds, withSeconds)}`;
}

/** A long host list, cut after a whole name. */
export function shortened(list: string): string {
  return list.replace(/^(.{100}[^,]*),.*/s, "$1,…");
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A name such as never_heard or OUT_OF_MEMORY. */
export function words(name: string): string {
  return sentence(name.toLowerCase().replaceAll("_", " ")).replace(/\b(gpu|io)\b/i,
    (word) => word.toUpperCase());
}
