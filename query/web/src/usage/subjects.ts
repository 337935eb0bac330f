// Links to the page of a user, an account or an application.

import type { Child } from "../dom";
import { type Parameters, address } from "../route";
import { link } from "../widgets";

export const SUBJECTS = ["user", "account", "application"] as const;
export type Subject = (typeof SUBJECTS)[number];

export const NONE = "(none)";

export function subjectLink(subject: Subject, name: string | undefined, period: Parameters = {}): Child {
  return name ? link(address(subject, period, name), name) : NONE;
}
