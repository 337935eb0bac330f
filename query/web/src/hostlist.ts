// Sorts host names, and writes them as Slurm's host lists.

const collator = new Intl.Collator("en", { numeric: true });

export const byName = (a: string, b: string) => collator.compare(a, b);

/** Names as Slurm writes them, like n[001-064,070]. */
export function hostList(names: string[]): string {
  const groups = new Map<string, [string, string][]>();
  const plain: string[] = [];

  for (const name of [...names].sort(byName)) {
    const [, prefix, digits] = /^(.*?)(\d{1,9})$/.exec(name) ?? [];
    if (prefix === undefined || digits === undefined) {
      plain.push(name);
      continue;
    }

    const runs = groups.get(prefix) ?? [];
    const run = runs.at(-1);
    if (run && String(Number(run[1]) + 1).padStart(run[0].length, "0") === digits) run[1] = digits;
    else runs.push([digits, digits]);
    groups.set(prefix, runs);
  }
  return [...[...groups].map(([prefix, runs]) => {
    const list = runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
    return /[-,]/.test(list) ? `${prefix}[${list}]` : prefix + list;
  }), ...plain].join(",");
}
