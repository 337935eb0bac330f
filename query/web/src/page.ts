// The interface of a page.

import type { Api } from "./api";
import type { Child } from "./dom";
import type { Parameters } from "./route";

export interface View {
  api: Api;
  /** What the address names after the page: a job or a node. */
  name: string;
  /** The user's role in this cluster. */
  role: string;
  /** The name of who is signed in. */
  user: string;
}

export interface Page {
  /** The address of the tab that it belongs to. */
  tab: string;
  /** The least time between updates, for a page whose figures change slowly. */
  pauseSeconds?: number;
  /** Whether it has something to say before any data has arrived. */
  needsNoData?: boolean;
  title(name: string): string;
  /** Made once for an address, so that an update never disturbs typing. */
  controls(): Child;
  /** Made again at each update. */
  content(view: View): Promise<Child>;
}

/** A field that is filled hides its name, and paper has no fields. */
export function filterText(selection: Parameters): string {
  const parts = Object.entries(selection).flatMap(([key, value]) => (value ? `${key}: ${value}` : []));
  return parts.length > 0 ? `Filters: ${parts.join("; ")}. ` : "";
}

export function whoseJobs(role: string): string | undefined {
  return {
    summary: "Your role shows no jobs.",
    user: "You see your own jobs only.",
    coordinator: "You see your own jobs and those of your accounts.",
  }[role];
}
