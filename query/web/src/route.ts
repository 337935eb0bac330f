// The address after the # holds the whole view: #/PAGE/NAME?key=value.

export type Parameters = Record<string, string | number | null | undefined>;

/** Parameters that are kept from page to page. */
const LASTING = ["cluster", "now"];

function split(): [string, URLSearchParams] {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return [path, new URLSearchParams(query.join("?"))];
}

export function place(): { page: string; name: string } {
  const [page = "", ...rest] = split()[0].split("/");

  try {
    return { page, name: decodeURIComponent(rest.join("/")) };
  } catch {
    return { page, name: rest.join("/") };
  }
}

export function parameter(key: string): string | undefined {
  return split()[1].get(key) || undefined;
}

export function parametersOf(...keys: string[]): Parameters {
  return Object.fromEntries(keys.map((key) => [key, parameter(key)]));
}

/** A parameter without a value is taken out. */
export function queryOf(parameters: Parameters, query = new URLSearchParams()): string {
  for (const [key, value] of Object.entries(parameters)) {
    if (value == null || value === "") query.delete(key);
    else query.set(key, String(value));
  }
  return String(query) && `?${String(query)}`;
}

export function address(page: string, parameters: Parameters = {}, name?: string): string {
  const lasting = Object.fromEntries(LASTING.map((key) => [key, parameter(key)]));
  const path = name === undefined ? page : `${page}/${encodeURIComponent(name)}`;

  return `#/${path}${queryOf({ ...lasting, ...parameters })}`;
}

/** The address of this view with some parameters changed. */
export function changed(parameters: Parameters): string {
  const [path, query] = split();
  return `#/${path}${queryOf(parameters, query)}`;
}

export function change(parameters: Parameters): void {
  location.hash = changed(parameters);
}
