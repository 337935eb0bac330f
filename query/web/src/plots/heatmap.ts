// Nodes by time on a canvas. Where there are more nodes than pixels, neighbours share a row.

import { type Child, h, styled } from "../dom";
import { amount, counted, moment, unix } from "../format";
import type { Axis, Column } from "../replies";
import { type Cursor, colour, cursorOf, font, hideTip, showTip, surface, timeLabel } from "./surface";

export interface Heat {
  title: string;
  unit: string;
  axis: Axis;
  rows: { name: string; values: Column }[];
  /** What each row is, if not a node. */
  noun?: string;
  /** What a shared row shows of its nodes. */
  fold: "mean" | "greatest" | "least";
  /** The most pixels that the rows take. */
  height: number;
  open(name: string): void;
  zoom(from: number, to: number, names: string[]): void;
  zoomOut(): void;
}

interface Cell {
  row: number;
  column: number;
}

const AXIS_HEIGHT = 24;
const STEPS = [1, 5, 15, 30, 60, 300, 600, 900, 1800, 3600, 10800, 21600, 43200, 86400, 259200, 604800];

const clamp = (value: number, count: number) => Math.max(0, Math.min(count - 1, Math.floor(value)));

/** 256 colours along the theme's ramp. */
function palette(): Uint8ClampedArray {
  const context = h("canvas", { width: 256, height: 1 }).getContext("2d");
  if (!context) return new Uint8ClampedArray(1024);

  const stops = colour("ramp").split(",");
  const gradient = context.createLinearGradient(0, 0, 256, 0);
  stops.forEach((stop, i) => gradient.addColorStop(i / (stops.length - 1), stop.trim()));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return context.getImageData(0, 0, 256, 1).data;
}

class HeatMap {
  readonly nodesPerRow: number;
  readonly rowCount: number;
  readonly rowHeight: number;
  readonly top: number;
  readonly element: HTMLElement;
  private readonly over = h("div", "heat");
  private readonly mark = h("div", { class: "mark", hidden: true });
  private readonly kept: Cursor;
  /** Its row is -1 if its node has left the map. */
  private cursor: Cell = { row: 0, column: 0 };
  private anchor?: Cell;

  constructor(private readonly heat: Heat) {
    this.nodesPerRow = Math.ceil(heat.rows.length / heat.height);
    this.rowCount = Math.ceil(heat.rows.length / this.nodesPerRow);
    this.rowHeight = Math.min(24, Math.floor(heat.height / this.rowCount));
    this.top = heat.unit === "%" ? 100
      : heat.rows.reduce((most, { values }) => Math.max(most, ...values.map(Number)), 0) || 1;
    this.kept = cursorOf(`${heat.title} by row`);
    this.element = surface(`${heat.title} by ${heat.noun ?? "node"} and time`, this.height + AXIS_HEIGHT,
      (width) => this.paint(width));
    this.over.append(this.mark);
    this.listen();
  }

  private get height(): number {
    return this.rowCount * this.rowHeight;
  }

  private cellOf({ name, time = Infinity }: Cursor): Cell {
    const { bucket_seconds, bucket_count } = this.heat.axis;
    const index = name === undefined ? 0 : this.heat.rows.findIndex((row) => row.name === name);

    return { row: Math.floor(index / this.nodesPerRow), column: clamp((time - this.timeAt(0)) / bucket_seconds, bucket_count) };
  }

  private nodesIn(first: number, last = first): Heat["rows"] {
    return this.heat.rows.slice(first * this.nodesPerRow, (last + 1) * this.nodesPerRow);
  }

  private timeAt(column: number): number {
    return unix(this.heat.axis.start_time) + column * this.heat.axis.bucket_seconds;
  }

  private measuredAt({ row, column }: Cell): number[] {
    return this.nodesIn(row).flatMap(({ values }) => values[column] ?? []);
  }

  private fold(known: number[]): number | null {
    if (known.length === 0) return null;
    if (this.heat.fold === "mean") return known.reduce((a, b) => a + b) / known.length;
    return this.heat.fold === "least" ? Math.min(...known) : Math.max(...known);
  }

  /** One pixel a cell. A cell is transparent in proportion to its gaps, so that the hatching shows. */
  private cells(): HTMLCanvasElement {
    const width = this.heat.axis.bucket_count;
    const canvas = h("canvas", { width, height: this.rowCount });
    const image = new ImageData(width, this.rowCount);
    const colours = palette();

    for (let i = 0; i < width * this.rowCount; i++) {
      const row = Math.floor(i / width);
      const known = this.measuredAt({ row, column: i % width });
      const at = 4 * clamp(256 * (this.fold(known) ?? 0) / this.top, 256);

      image.data.set([...colours.subarray(at, at + 3), 255 * known.length / this.nodesIn(row).length], 4 * i);
    }
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }

  private paint(width: number): void {
    const [ratio, height] = [devicePixelRatio, this.height + AXIS_HEIGHT];
    const canvas = h("canvas", { class: "axes", width: width * ratio, height: height * ratio });
    const context = canvas.getContext("2d");
    const left = Math.min(180, 12 + 7 * this.heat.rows.reduce((most, { name }) => Math.max(most, name.length), 0));
    if (!context) return;

    context.scale(ratio, ratio);
    Object.assign(context, { font: font(), fillStyle: colour("muted"), textAlign: "right", textBaseline: "middle" });
    for (let row = 0; row < this.rowCount; row += Math.ceil(this.rowHeight >= 13 ? 1 : 25 / this.rowHeight))
      context.fillText(this.nodesIn(row)[0]?.name ?? "", left - 8, Math.max(6, (row + 0.5) * this.rowHeight), left - 8);
    this.paintTimes(context, left, width - left);
    this.over.replaceChildren(this.cells(), this.mark);
    this.element.append(canvas, styled(this.over, { left: `${100 * left / width}%`, height: `${this.height}px` }));
    this.cursor = this.cellOf(this.kept);
    if (this.element === document.activeElement && this.kept.name !== undefined && this.cursor.row >= 0)
      this.point(this.cursor.row, this.cursor.column);
  }

  private paintTimes(context: CanvasRenderingContext2D, left: number, width: number): void {
    const [start, end] = [this.timeAt(0), this.timeAt(this.heat.axis.bucket_count)];
    const step = STEPS.find((each) => each / (end - start) * width >= 80) ?? 30 * 86400;
    const offset = new Date(start * 1000).getTimezoneOffset() * 60;

    context.textAlign = "center";
    for (let time = Math.ceil((start - offset) / step) * step + offset; time < end; time += step) {
      const x = (time - start) / (end - start) * width;

      context.fillRect(left + Math.round(x), this.height, 1, 4);
      if (x < width - 30) context.fillText(timeLabel(time, step), left + x, this.height + 15);
    }
  }

  /** From the anchor of a drag, if there is one, to the cursor. */
  private selection(): [Cell, Cell] {
    const [a, b] = [this.anchor ?? this.cursor, this.cursor];

    return [{ row: Math.min(a.row, b.row), column: Math.min(a.column, b.column) },
      { row: Math.max(a.row, b.row), column: Math.max(a.column, b.column) }];
  }

  private point(row: number, column: number): void {
    const columns = this.heat.axis.bucket_count;
    const cell = (this.cursor = { row: clamp(row, this.rowCount), column: clamp(column, columns) });
    const [first, last] = this.selection();
    const [names, known] = [this.nodesIn(cell.row).map(({ name }) => name), this.measuredAt(cell)];
    const told = known.length === 0 ? "not measured" : amount(this.fold(known), this.heat.unit)
      + (known.length < names.length ? `, with ${names.length - known.length} not measured` : "");
    const across = this.over.clientWidth / columns;

    Object.assign(this.kept, { name: names[0], time: this.timeAt(cell.column) });
    styled(this.mark, {
      left: `${first.column * across}px`, width: `${(last.column - first.column + 1) * across}px`,
      top: `${first.row * this.rowHeight}px`, height: `${(last.row - first.row + 1) * this.rowHeight}px`,
    }).hidden = false;
    showTip(this.over, (cell.column + 0.5) * across, cell.row * this.rowHeight,
      names.length > 1 ? `${names[0]} … ${names.at(-1)}` : names.join(),
      [[moment(this.timeAt(cell.column), this.heat.axis.bucket_seconds < 60), told]]);
  }

  private zoomTo(first: Cell, last: Cell): void {
    this.heat.zoom(this.timeAt(first.column), this.timeAt(last.column + 1),
      this.nodesIn(first.row, last.row).map(({ name }) => name));
  }

  private choose(): void {
    const [first, last] = this.selection();
    const [only, ...others] = this.nodesIn(first.row, last.row);
    const isOneTime = first.column === last.column;

    this.anchor = undefined;
    if (only && isOneTime && others.length === 0) this.heat.open(only.name);
    else if (isOneTime) this.zoomTo({ ...first, column: 0 }, { ...last, column: this.heat.axis.bucket_count - 1 });
    else this.zoomTo(first, last);
  }

  private onKey(event: KeyboardEvent): void {
    const { row, column } = this.cursor;
    const step = event.shiftKey ? 10 : 1;
    const half = (rows: number, columns: number) =>
      ({ row: Math.floor((row + rows) / 2), column: Math.floor((column + columns) / 2) });
    const action = {
      ArrowUp: () => this.point(row - step, column),
      ArrowDown: () => this.point(row + step, column),
      ArrowLeft: () => this.point(row, column - step),
      ArrowRight: () => this.point(row, column + step),
      Enter: () => this.choose(),
      "+": () => this.zoomTo(half(0, 0), half(this.rowCount - 1, this.heat.axis.bucket_count - 1)),
      "-": () => this.heat.zoomOut(),
    }[event.key];

    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (row < 0 && event.key !== "-") this.point(0, column);
    else action();
  }

  private listen(): void {
    const follow = (event: PointerEvent) => {
      const box = this.over.getBoundingClientRect();
      this.point((event.clientY - box.top) / this.rowHeight,
        (event.clientX - box.left) / box.width * this.heat.axis.bucket_count);
    };

    this.over.onpointermove = follow;
    this.over.onpointerdown = (event) => {
      if (event.button !== 0) return;
      follow(event);
      this.anchor = this.cursor;
      this.over.setPointerCapture(event.pointerId);
    };
    this.over.onpointerup = () => this.anchor && this.choose();
    this.over.onpointercancel = this.over.onpointerleave = () => {
      this.anchor = undefined;
      this.mark.hidden = true;
      hideTip();
    };
    this.element.onkeydown = (event) => this.onKey(event);
  }
}

export function heatMap(heat: Heat): Child {
  const map = new HeatMap(heat);

  return [map.element, h("div", "caption",
    h("span", "", map.nodesPerRow > 1
      ? `A row shows the ${heat.fold} of ${counted(map.nodesPerRow, heat.noun ?? "node")}. Click it or drag a box to see each.`
      : "Drag a box to zoom in, or click a row for its node."),
    h("span", "legend", h("span", "hatched"), "not measured",
      h("span", "scale", "0", h("span", "ramp"), amount(map.top, heat.unit))))];
}
