// Stacked columns over the days, weeks or months of a period, which differ in length.

import { type Child, h, svg } from "../dom";
import { amount } from "../format";
import { zoom, zoomOut } from "../range";
import { card, key } from "../widgets";
import { type Line, hasValues } from "./chart";
import { cursorOf, hideTip, showTip, surface, tickLabels } from "./surface";

export interface Columns {
  title: string;
  note?: string;
  unit: string;
  parts: { label: string; from: number; to: number; isEmpty: boolean }[];
  /** From the bottom up. */
  lines: Line[];
  height?: number;
}

const [LEFT, TOP, BOTTOM] = [46, 8, 22];
const WIDEST = 56;
const LABEL_WIDTH = 84;

const sumAt = (lines: Line[], i: number) => lines.reduce((sum, { values }) => sum + (values[i] ?? 0), 0);

/** Round values from 0 up to the greatest, or past it. */
function ticksTo(greatest: number): number[] {
  const power = 10 ** Math.floor(Math.log10(greatest / 4));
  const step = power * ([1, 2, 2.5, 5].find((each) => each * power * 4 >= greatest) ?? 10);

  return Array.from({ length: Math.ceil(greatest / step) + 1 }, (_, i) => i * step);
}

function draw({ parts, lines, unit }: Columns, width: number, height: number): SVGElement {
  const ticks = ticksTo(Math.max(unit === "%" ? 100 : 0, ...parts.map((_, i) => sumAt(lines, i))) || 1);
  const y = (value: number) => height - BOTTOM - value / (ticks.at(-1) ?? 1) * (height - BOTTOM - TOP);
  const step = (width - LEFT) / parts.length;
  const across = Math.min(WIDEST, 0.76 * step);
  const middle = (i: number) => LEFT + (i + 0.5) * step;

  return svg("svg", { viewBox: `0 0 ${width} ${height}` },
    ticks.map((tick, i) => [
      svg("line", { class: "rule", x1: LEFT, x2: width, y1: y(tick), y2: y(tick) }),
      svg("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, unit === "%" ? `${tick}%` : tickLabels(ticks)[i])]),
    parts.map(({ label }, i) => [
      lines.map(({ tone, values }, layer) => !!values[i] && svg("rect", {
        class: `column ${tone}`, x: middle(i) - across / 2, width: across,
        y: y(sumAt(lines.slice(0, layer + 1), i)), height: y(0) - y(values[i]),
      })),
      i % Math.ceil(LABEL_WIDTH / step) === 0 && middle(i) < width - 32
        && svg("text", { x: middle(i), y: height - 6, "text-anchor": "middle" }, label)]));
}

function listen({ title, parts, lines, unit }: Columns, element: HTMLElement): void {
  const step = () => (element.clientWidth - LEFT) / parts.length;
  const kept = cursorOf(title);
  let cursor = parts.findLastIndex(({ from }) => from <= (kept.time ?? Infinity));
  const point = (index: number) => {
    cursor = Math.max(0, Math.min(parts.length - 1, Math.floor(index)));
    kept.time = parts[cursor]?.from;
    showTip(element, LEFT + (cursor + 0.5) * step(), TOP, parts[cursor]?.label ?? "",
      parts[cursor]?.isEmpty ? [["Jobs", "none known"]] : lines.map(({ tone, label, values }) =>
        [key(tone, label), values[cursor] == null ? "not measured" : amount(values[cursor], unit)]));
  };
  const zoomIn = () => {
    hideTip();
    zoom(parts[cursor]?.from ?? 0, parts[cursor]?.to ?? 0);
  };

  element.onpointermove = element.onpointerdown = (event) =>
    point((event.clientX - element.getBoundingClientRect().left - LEFT) / step());
  element.ondblclick = zoomIn;
  element.onkeydown = (event) => {
    const action = { ArrowLeft: () => point(cursor - 1), ArrowRight: () => point(cursor + 1), "+": zoomIn, "-": zoomOut }[event.key];

    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}

/** Nothing, if nothing was measured. */
export function columns(spec: Columns): Child {
  if (!spec.lines.some(({ values }) => hasValues(values))) return null;

  const height = spec.height ?? 150;
  const element: HTMLElement = surface(`${spec.title} over the period`, height, (width) => element.append(draw(spec, width, height)));

  listen(spec, element);
  return card(spec.title, [spec.note && h("span", "", spec.note),
    spec.lines.length > 1 && h("span", "legend", spec.lines.map(({ tone, label }) => key(tone, label)))], element);
}
