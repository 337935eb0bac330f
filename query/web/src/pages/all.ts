// The pages, by the first part of their address.

import type { Page } from "../page";
import { health } from "./health";
import { job } from "./job";
import { jobs } from "./jobs";
import { node } from "./node";
import { nodes } from "./nodes";
import { overview } from "./overview";
import { usage } from "./usage";

export const PAGES = new Map<string, Page>(Object.entries({ "": overview, nodes, node, jobs, job, usage, health }));

/** In the order of their keys, from 1. */
export const TABS: [page: string, label: string][] = [
  ["", "Overview"], ["nodes", "Nodes"], ["jobs", "Jobs"], ["usage", "Usage and waste"], ["health", "Pipeline"]];
