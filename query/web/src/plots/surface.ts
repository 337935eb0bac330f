// What all plots share: painting again for a new size or theme, colours, and the tooltip.

import { type Child, h, replace, styled } from "../dom";
import { clock, day, number } from "../format";

/** Paints at this width, and may return a cleanup function. */
type Painter = (width: number) => (() => void) | void;

/** What a plot's cursor is on. Its position would mean something else after an update. */
export interface Cursor {
  name?: string;
  time?: number;
}

const surfaces = new Map<Element, { paint: Painter; undo?: (() => void) | void }>();
const cursors = new Map<string, Cursor>();
const tip = h("div", { class: "tip", role: "status", hidden: true });
const observer = new ResizeObserver((entries) => entries.forEach(({ target }) => paint(target)));

/** The browser lays out the paper only after the plots were painted for it. */
const PAPER_WIDTH = 670;
let widest = Infinity;
addEventListener("beforeprint", () => (widest = PAPER_WIDTH));
addEventListener("afterprint", () => (widest = Infinity));

function paint(element: Element): void {
  const entry = surfaces.get(element);
  if (!entry || element.clientWidth === 0) return;

  entry.undo?.();
  element.replaceChildren();
  entry.undo = entry.paint(Math.min(element.clientWidth, widest));
}

export function surface(label: string, height: number, painter: Painter): HTMLElement {
  const element = styled(h("div", {
    class: "plot", tabindex: 0, role: "group", "aria-label": label, pointerleave: hideTip, blur: hideTip,
  }), { "--height": `${height}px` });

  surfaces.set(element, { paint: painter });
  observer.observe(element);
  return element;
}

/** The cursor of the plot with this title, which lasts until the address changes. */
export function cursorOf(title: string): Cursor {
  const cursor = cursors.get(title) ?? {};

  cursors.set(title, cursor);
  return cursor;
}

export function forgetCursors(): void {
  cursors.clear();
}

export function repaint(): void {
  for (const element of surfaces.keys()) paint(element);
}

/** Frees the plots that have left the page. */
export function sweep(): void {
  for (const [element, { undo }] of surfaces) {
    if (element.isConnected) continue;
    undo?.();
    observer.unobserve(element);
    surfaces.delete(element);
  }
  hideTip();
}

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function font(): string {
  return `11px ${colour("font")}`;
}

/** Long numbers are shortened, so that they fit beside the axis. */
export function tickLabels(ticks: number[]): string[] {
  const greatest = Math.max(...ticks);
  const [divisor, suffix] = greatest >= 1e6 ? [1e6, "M"] : greatest >= 1e4 ? [1e3, "k"] : [1, ""];

  return ticks.map((tick) => (tick === 0 ? "0" : `${number(tick / divisor)}${suffix}`));
}

export function timeLabel(seconds: number, step: number): string {
  return step >= 86400 || clock(seconds, true) === "00:00:00" ? day(seconds) : clock(seconds, step < 60);
}

/** Beside a point of the element. */
export function showTip(over: Element, x: number, y: number, title: string, rows: [Child, string][]): void {
  const box = over.getBoundingClientRect();

  if (!tip.isConnected) document.body.append(tip);
  replace(tip, [h("strong", "", title), rows.map(([name, value]) => h("div", "", name, h("b", "", value)))]);
  tip.hidden = false;

  const fitsRight = box.left + x + tip.offsetWidth + 32 < innerWidth;
  styled(tip, {
    left: `${Math.max(0, box.left + x + (fitsRight ? 16 : -16 - tip.offsetWidth))}px`,
    top: `${Math.max(0, Math.min(box.top + y + 12, innerHeight - tip.offsetHeight - 8))}px`,
  });
}

export function hideTip(): void {
  tip.hidden = true;
}
