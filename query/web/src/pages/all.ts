// The pages, by the first part of their address.

import type { Page } from "../page";
import { health } from "./health";
import { job } from "./job";
import { jobs } from "./jobs";
import { node } from "./node";
import { nodes } from "./nodes";
import { overview } from "./overview";
import { reports } from "./reports";
import { subjectPage } from "./subject";
import { top } from "./top";
import { usage } from "./usage";

export const PAGES = new Map<string, Page>(Object.entries({
  "": overview, top, nodes, node, jobs, job, usage, reports, health,
  user: subjectPage("user"), account: subjectPage("account"), application: subjectPage("application"),
}));

/** In the order of their keys, from 1. */
export const TABS: [page: string, label: string][] = [
  ["", "Overview"], ["top", "Top"], ["nodes", "Nodes"], ["jobs", "Jobs"], ["usage", "Usage"], ["reports", "Reports"],
  ["health", "Pipeline"]];
