// The replies about the reader and the pipeline.

import type { Maybe } from "./common";

export interface Me {
  name: string;
  role: string;
  identified_by: string;
  version: string;
  preferred_cluster: string | null;
  clusters: { name: string; role: string }[];
}

export interface Doctor {
  status: "ok" | "warning" | "critical";
  totals: Record<"heard" | "silent" | "expected" | "missing" | "rejected" | "recovered", number> & { lag_seconds: Maybe };
  /** The worst first. */
  problems: {
    severity: string; check: string; cluster: string | null; hosts: string | null; text: string; remedy: string | null;
  }[];
  hosts: {
    cluster: string; host_id: string; state: string; last_heard: string | null; lag_seconds: Maybe;
    skew_seconds: Maybe; received: Maybe; missing: Maybe; dropped: Maybe;
  }[];
  missing_ranges: number;
  missing: { cluster: string; host_id: string; lines: number; after: string | null; before: string | null }[];
  rejected: { reason: string; lines: number; recovered: number; example: string | null }[];
  /** This and what follows are for operators alone. */
  loader?: { behind_bytes: Maybe; behind_seconds: Maybe } | null;
  space?: { what: string; path: string; file_bytes: Maybe; free_bytes: Maybe; disk_bytes: Maybe }[];
  certificates?: { path: string; expires: string | null; days_left: Maybe }[];
}

export interface FrameReplies {
  me: Me;
  doctor: Doctor;
}
