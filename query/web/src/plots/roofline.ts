// The roofline plot: GFLOP/s against arithmetic intensity, with a node's two peaks as its limit.

import { type Child, h, svg } from "../dom";
import { amount, number } from "../format";
import type { Roofline } from "../replies";
import type { Tone } from "../widgets";
import { cursorOf, hideTip, showTip, surface } from "./surface";

export interface Point {
  title: string;
  intensity: number;
  gflops: number;
  radius: number;
  tone: Tone;
  isHollow?: boolean;
  href?: string;
}

export interface Roof {
  gflops: number;
  gbPerS: number;
}

const MARGIN = { left: 62, right: 20, top: 12, bottom: 38 };
/** On each side of the points, so that even a single one has a tick on its axis. */
const ROOM_DECADES = 0.5;

/** The peaks of one of the job's nodes, if both are known. */
export function roofOf({ nodes, peak_gflops, peak_gb_per_s }: Roofline): Roof | undefined {
  return peak_gflops && peak_gb_per_s ? { gflops: peak_gflops / nodes, gbPerS: peak_gb_per_s / nodes } : undefined;
}

function logScale(values: number[], from: number, to: number) {
  const low = Math.log10(values.reduce((a, b) => Math.min(a, b))) - ROOM_DECADES;
  const high = Math.log10(values.reduce((a, b) => Math.max(a, b))) + ROOM_DECADES;
  const steps = Math.abs(to - from) / (high - low) > 200 ? [1, 2, 5] : [1];
  const powers = Array.from({ length: Math.ceil(high - low) + 1 }, (_, i) => 10 ** (Math.floor(low) + i));

  return {
    least: 10 ** low,
    ticks: powers.flatMap((power) => steps.map((step) => step * power))
      .filter((tick) => tick >= 10 ** low && tick <= 10 ** high),
    at: (value: number) => from + (Math.log10(value) - low) / (high - low) * (to - from),
  };
}

type Scale = ReturnType<typeof logScale>;

function drawAxes(x: Scale, y: Scale, width: number, height: number): Child {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const label = (tick: number) => (tick < 1e-4 ? tick.toExponential(0) : number(tick));

  return [
    x.ticks.map((tick) => [
      svg("path", { class: "rule", d: `M${x.at(tick)} ${MARGIN.top}V${bottom}` }),
      svg("text", { x: x.at(tick), y: bottom + 16, "text-anchor": "middle" }, label(tick))]),
    y.ticks.map((tick) => [
      svg("path", { class: "rule", d: `M${MARGIN.left} ${y.at(tick)}H${right}` }),
      svg("text", { x: MARGIN.left - 8, y: y.at(tick) + 4, "text-anchor": "end" }, label(tick))]),
    svg("text", { x: (MARGIN.left + right) / 2, y: height - 6, "text-anchor": "middle" },
      "FLOP per byte of memory traffic"),
    svg("text", { transform: `translate(10 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" },
      "GFLOP/s per node"),
  ];
}

function drawRoof(roof: Roof, x: Scale, y: Scale, right: number): Child {
  const foot = Math.max(x.least, y.least / roof.gbPerS);
  const top = y.at(roof.gflops);
  const line = `M${x.at(foot)} ${y.at(foot * roof.gbPerS)}L${x.at(roof.gflops / roof.gbPerS)} ${top}H${right}`;

  return [
    svg("path", { class: "under", d: `${line}V${y.at(y.least)}H${x.at(foot)}Z` }),
    svg("path", { class: "roof", d: line }),
    svg("text", { x: right - 4, y: top - 7, "text-anchor": "end" },
      `peak ${amount(roof.gflops, "GFLOP/s")}, ${amount(roof.gbPerS, "GB/s")}`),
  ];
}

export function roofline(all: Point[], roof: Roof | undefined, height: number): Child {
  const points = all.filter((point) => point.intensity > 0 && point.gflops > 0);
  if (points.length === 0) return null;

  const element: HTMLElement = surface("Roofline", height, (width) => {
    const x = logScale([...points.map((point) => point.intensity), ...(roof ? [roof.gflops / roof.gbPerS] : [])],
      MARGIN.left, width - MARGIN.right);
    const y = logScale([...points.map((point) => point.gflops), ...(roof ? [roof.gflops] : [])],
      height - MARGIN.bottom, MARGIN.top);
    const tell = (point: Point) => showTip(element, x.at(point.intensity), y.at(point.gflops), point.title,
      [["Per node", amount(point.gflops, "GFLOP/s")], ["Intensity", amount(point.intensity, "FLOP/byte")]]);
    const open = (point?: Point) => point?.href && (location.hash = point.href);
    const inOrder = [...points].sort((a, b) => a.intensity - b.intensity);
    const cursor = cursorOf("Roofline");
    const nameOf = (point: Point) => point.href ?? point.title;
    let index = inOrder.findIndex((point) => nameOf(point) === cursor.name);

    element.append(svg("svg", { viewBox: `0 0 ${width} ${height}` },
      drawAxes(x, y, width, height), roof && drawRoof(roof, x, y, width - MARGIN.right),
      points.map((point) => svg("circle", {
        class: `${point.tone}${point.isHollow ? " hollow" : ""}${point.href ? " linked" : ""}`,
        cx: x.at(point.intensity), cy: y.at(point.gflops), r: point.radius,
        pointerenter: () => tell(point), pointerleave: hideTip, click: () => void open(point),
      }))));
    const follow = (point?: Point) => {
      if (!point) return;
      cursor.name = nameOf(point);
      tell(point);
    };

    if (element === document.activeElement) follow(inOrder[index]);
    element.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];

      if (event.key === "Enter") open(inOrder[index]);
      else if (step) follow(inOrder[(index = Math.max(0, Math.min(points.length - 1, index + step)))]);
    };
  });
  return [element, !roof && h("p", "caption",
    "There is no roof, since a node's peaks are not known. gridlog.conf(5) says how to set them.")];
}
