// Elements that pages share: cards, tiles, tables and controls.

import { type Child, h, styled } from "./dom";
import { GAP, number, percent } from "./format";
import { change, changed, parameter } from "./route";

export type Tone = "blue" | "green" | "amber" | "red" | "violet" | "teal" | "pink" | "grey";

export function card(title: string, note: Child, ...body: Child[]): HTMLElement {
  return h("section", "card", h("header", "", h("h2", "", title), note && h("div", "note", note)), body);
}

export function tile(label: string, value: string, note: Child, href?: string): HTMLElement {
  return h(href ? "a" : "div", { class: "tile", href },
    h("span", "label", label), h("strong", "", value), h("div", "note", note));
}

export function badge(text: string, tone: Tone): HTMLElement {
  return h("span", `badge ${tone}`, text);
}

export function notice(tone: Tone, ...text: Child[]): HTMLElement {
  return h("p", { class: `notice ${tone}`, role: "status" }, text);
}

export function empty(title: string, ...advice: Child[]): HTMLElement {
  return h("div", "empty", h("h2", "", title), advice.map((each) => each && h("p", "", each)));
}

export function link(href: string, text: string): HTMLElement {
  return h("a", { href }, text);
}

export function bar(share: number | null, tone: Tone): HTMLElement {
  return h("span", `bar ${tone}`, styled(h("span"), { width: `${Math.min(share ?? 0, 100)}%` }));
}

/** A part without a tone is left empty. */
export function stackedBar(parts: [label: string, tone: Tone | null, count: number][]): HTMLElement {
  return h("span", "bar parts", parts.map(([label, tone, count]) => count > 0
    && styled(h("span", { class: tone ?? undefined, title: `${label}: ${number(count)}` }), { flex: `${count} 0 3px` })));
}

export function meter(share: number | null, tone: Tone, text = percent(share)): Child {
  return share === null ? GAP : h("span", "meter", h("span", "", text), bar(share, tone));
}

export function key(tone: Tone, ...label: Child[]): HTMLElement {
  return h("span", `key ${tone}`, label);
}

export function facts(pairs: [string, Child][]): HTMLElement {
  return h("dl", "facts card", pairs.map(([name, value]) =>
    value && h("div", "", h("dt", "", name), h("dd", "", value))));
}

export function segments(label: string, items: { label: string; href: string; isCurrent: boolean }[]) {
  return h("nav", { class: "segments", "aria-label": label }, items.map((item) =>
    h("a", { href: item.href, "aria-current": item.isCurrent && "true" }, item.label)));
}

/** These set the parameter that they are named for. The first option is the default. */
export function choice(name: string, label: string, options: [string, string][]): HTMLElement {
  const current = parameter(name) ?? options[0]?.[0] ?? "";
  const all = options.some(([value]) => value === current) ? options : [...options, [current, current]];
  const select = h("select", { name, "aria-label": label, change: () => change({ [name]: select.value }) },
    all.map(([value, text]) => h("option", { value, selected: value === current }, text)));

  return select;
}

/** A new filter ends a zoom into some nodes, which would override it. */
export function field(name: string, label: string): HTMLElement {
  const input = h("input", {
    type: "search", name, placeholder: label, "aria-label": label, value: parameter(name),
    spellcheck: "false", autocomplete: "off", change: () => change({ [name]: input.value.trim(), rows: null, nodes: null }),
  });

  input.setSelectionRange(input.value.length, input.value.length);
  return input;
}

export interface TableColumn<Row> {
  title: string;
  cell: (row: Row) => Child;
  kind?: "number" | "text" | "prose";
  /** The value of the sort parameter that orders by it. */
  sort?: string;
}

function heading<Row>(column: TableColumn<Row>, sorted?: string): HTMLElement {
  const isSorted = sorted !== undefined && column.sort === sorted;
  const isReversed = isSorted && parameter("reverse") !== undefined;

  return h("th", {
    scope: "col", class: column.kind, "aria-sort": isSorted && (isReversed ? "ascending" : "descending"),
  }, sorted && column.sort
    ? link(changed({ sort: column.sort, reverse: isSorted && !isReversed ? 1 : null }), column.title)
    : column.title);
}

export function rowsShown(table: string, first: number): number {
  return Math.max(Math.floor(Number(parameter(`${table}_rows`))) || 0, first);
}

export function more(table: string, shown: number, all?: number): HTMLElement {
  return h("p", "more", `The first ${number(shown)}${all ? ` of ${number(all)}` : ""}. `,
    link(changed({ [`${table}_rows`]: shown * 4 }), "Show more"));
}

/** Shows the first rows, and offers more through the parameter of its name. A cut list has more than these. */
export function table<Row>(name: string, rows: Row[], columns: TableColumn<Row>[],
  { first = 25, sorted, isCut }: { first?: number; sorted?: string; isCut?: boolean } = {}): Child {
  const most = rowsShown(name, first);

  return [
    h("div", "scroll", h("table", { "data-name": name },
      h("thead", "", h("tr", "", columns.map((column) => heading(column, sorted)))),
      h("tbody", "", rows.slice(0, most).map((row) =>
        h("tr", "", columns.map((column) => h("td", column.kind, column.cell(row) ?? GAP))))))),
    (isCut || rows.length > most) && more(name, most, isCut ? undefined : rows.length),
  ];
}
