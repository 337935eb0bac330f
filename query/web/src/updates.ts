// Keeps the content up to date, and says whether it is.

import { ApiError, TIMEOUT_MS } from "./api";
import { type Child, replace } from "./dom";
import { cause, failure, isSignedOut, remedy, serverAdvice } from "./explain";
import { clock } from "./format";
import { parameter } from "./route";
import { shell, showContent } from "./shell";
import { notice } from "./widgets";

export interface Source {
  ask(signal: AbortSignal): Promise<Child>;
  pauseSeconds(): number;
  onSignedOut(): void;
}

const LEAST_PAUSE_MS = 5000;
/** An open page keeps the server busy for at most a tenth of the time. */
const PAUSE_PER_ANSWER = 9;
const LATE_MS = 10_000;
const STILL_MS = 1500;

const state = {
  asking: new AbortController(),
  timer: 0,
  /** When this address was last answered, in Unix seconds. */
  updated: undefined as number | undefined,
  /** How long its last two answers took. */
  took: [] as number[],
  isPaused: false,
  /** An update is due, and waits for the reader. */
  isHeld: false,
  touched: -Infinity,
};

/** The shorter of the last two, so that one stall does not slow the updates. */
const usualMs = () => (state.took.length > 0 ? Math.min(...state.took) : 0);

function hasSelection(): boolean {
  return getSelection()?.type === "Range" && shell.content.contains(getSelection()?.anchorNode ?? null);
}

/** Whether the user is pointing, dragging or selecting, which an update would interrupt. */
function isInUse(): boolean {
  return performance.now() - state.touched < STILL_MS || shell.content.matches(":active") || hasSelection();
}

function showLive(): void {
  const word = shell.alert.hasChildNodes() ? "Out of date" : hasSelection() ? "Paused while text is selected"
    : state.isPaused || state.isHeld ? "Paused" : "Live";

  shell.live.hidden = state.updated === undefined || parameter("now") !== undefined;
  shell.live.classList.toggle("on", word === "Live");
  shell.live.textContent = `${word} · ${clock(state.updated ?? 0, true)}`;
}

function warn(...text: Child[]): void {
  replace(shell.alert, notice("amber",
    state.updated !== undefined && `These figures are from ${clock(state.updated, true)}. `, text));
  showLive();
}

function succeed(content: Child, took: number): void {
  state.took = [took, ...state.took.slice(0, 1)];
  state.isHeld = state.updated !== undefined && (state.isPaused || isInUse());
  shell.alert.replaceChildren();
  if (state.isHeld) return;
  showContent(content);
  state.updated = Date.now() / 1000;
}

function fail(error: unknown): void {
  if (!(error instanceof ApiError)) console.error(error);
  if (state.updated !== undefined) return warn("They cannot be updated. ", cause(error), remedy(error));
  shell.alert.replaceChildren();
  showContent(failure(error));
}

async function update(source: Source): Promise<void> {
  const asking = (state.asking = new AbortController());
  const began = performance.now();

  state.timer = setTimeout(() => {
    warn("The server is slow to answer. ", serverAdvice());
    state.timer = setTimeout(() => asking.abort(), began + TIMEOUT_MS - performance.now());
  }, LATE_MS + usualMs());

  const [answer] = await Promise.allSettled([source.ask(asking.signal)]);
  if (asking !== state.asking) return;
  clearTimeout(state.timer);
  if (answer.status === "fulfilled") succeed(answer.value, performance.now() - began);
  else if (isSignedOut(answer.reason)) return source.onSignedOut();
  else fail(answer.reason);
  shell.content.removeAttribute("aria-busy");
  showLive();

  const isShown = answer.status === "fulfilled" && !state.isHeld;
  updateIn(Math.max(LEAST_PAUSE_MS, PAUSE_PER_ANSWER * usualMs(), isShown ? 1000 * source.pauseSeconds() : 0), source);
}

function updateIn(ms: number, source: Source): void {
  state.timer = setTimeout(() => {
    if (parameter("now") !== undefined && state.updated !== undefined) return;
    if (!state.isPaused && !document.hidden && !isInUse()) return void update(source);
    state.isHeld = true;
    showLive();
    updateIn(500, source);
  }, ms);
}

export function stopUpdates(): void {
  clearTimeout(state.timer);
  state.asking.abort();
  Object.assign(state, { asking: new AbortController(), updated: undefined, took: [], isHeld: false });
  shell.alert.replaceChildren();
  shell.content.removeAttribute("aria-busy");
  showLive();
}

export function showAndUpdate(source: Source): void {
  stopUpdates();
  shell.content.setAttribute("aria-busy", "true");
  void update(source);
}

export function watchReader(): void {
  shell.live.addEventListener("click", () => {
    state.isPaused = !state.isPaused && !hasSelection();
    getSelection()?.removeAllRanges();
    showLive();
  });
  document.addEventListener("selectionchange", showLive);
  for (const type of ["pointermove", "keydown"])
    shell.content.addEventListener(type, () => (state.touched = performance.now()));
}
