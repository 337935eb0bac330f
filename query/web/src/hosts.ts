// How a host's state appears, and which hosts are suspect.

import type { Api } from "./api";
import type { Child } from "./dom";
import { words } from "./format";
import type { Host, HostState } from "./replies";
import { slowPart } from "./slow";
import { type Tone, badge } from "./widgets";

export const HOST_TONES: Record<HostState, Tone> = {
  busy: "blue", idle: "teal", drained: "amber", offline: "red", never_heard: "grey",
};

/** With their labels. */
export const HOST_STATES = (Object.keys(HOST_TONES) as HostState[]).map((state): [HostState, string] => [state, words(state)]);

export function hostBadge(state: string): HTMLElement {
  return badge(words(state), (HOST_TONES as Record<string, Tone | undefined>)[state] ?? "grey");
}

export function evidenceOf({ evidence = [] }: Host): string {
  return evidence.map(({ text }) => text).join("; ");
}

/** The evidence comes from a week of all jobs, so it is asked for seldom, and for all hosts at once. */
export function withSuspects(api: Api, show: (suspects: Host[]) => Child, meanwhile?: Child): HTMLElement {
  return slowPart(api, "hosts", { suspect: 1 }, 600, ({ hosts }) => show(hosts), meanwhile);
}
