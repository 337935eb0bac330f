// What the reader is told in place of a page, with what to do about it.

import { ApiError } from "./api";
import { type Child, h } from "./dom";
import { sentence } from "./format";
import type { Me } from "./replies";
import { address, changed, parameter } from "./route";
import { empty, link, notice } from "./widgets";

/** By the name in the address to which the server sends a refused link. */
const REFUSALS = new Map([
  ["expired", "That link has expired."],
  ["used", "That link was used or replaced, and a link works once."],
  ["invalid", "That link is cut short, or is for another server."],
  ["failed", "The server could not sign you in, and its log says why."],
]);

const code = (text: string) => h("code", "", text);
const statusOf = (error: unknown) => (error instanceof ApiError ? error.status : -1);

export const isSignedOut = (error: unknown) => statusOf(error) === 401;

export function cause(error: unknown): string {
  return `${sentence(error instanceof Error ? error.message : String(error)).replace(/\.$/, "")}. `;
}

export function serverAdvice(): Child {
  return ["This page keeps trying. If it lasts, tell those who run the cluster. They can check with ",
    code("systemctl status gridlog-serve"), " at the centre."];
}

export function remedy(error: unknown): Child {
  return statusOf(error) === 0 || statusOf(error) >= 500 ? serverAdvice()
    : link(address("", { now: null }), "Go to the overview");
}

export function failure(error: unknown): Child {
  return empty({ 0: "The server does not answer", 403: "Your role does not show this",
    404: "Not found" }[statusOf(error)] ?? "This cannot be shown", cause(error), remedy(error));
}

export function signedOut(): Child {
  return empty("You are signed out", ["Run ", code("gridlog token"), " on a login node, and open the link that it prints."]);
}

export function refusedLink(reason: string): Child {
  return REFUSALS.has(reason) && notice("amber", REFUSALS.get(reason), " ", code("gridlog token"), " prints a new one.");
}

export function nothingArrived(): Child {
  return empty("Nothing has arrived yet", ["Start ", code("gridlogd"), " on a node, or load your history with ",
    code("gridlog import"), ". This page then fills by itself."], link(address("health"), "Check the pipeline"));
}

/** On a cluster that the store has, but with no node up to the time that is shown. */
export function noNodeHeard(): Child {
  return parameter("now") ? empty("No node had reported by then")
    : empty("No node has reported yet", ["Start ", code("gridlogd"), " on a node. This page then fills by itself."]);
}

export function unknownCluster(cluster: string, { clusters }: Me): Child {
  return empty(`There is no cluster ${cluster}`, "This server has:",
    ...clusters.map(({ name }) => link(changed({ cluster: name }), name)));
}
