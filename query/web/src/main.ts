// Shows the view that the address names, and keeps it up to date.

import { Api, ApiError } from "./api";
import { type Child, h, replace } from "./dom";
import { clock, moment, sentence } from "./format";
import type { Page } from "./page";
import { PAGES } from "./pages/all";
import { sweep } from "./plots/surface";
import type { Me } from "./replies";
import { address, changed, parameter, place } from "./route";
import { clusterOf, keepingFocus, shell, showAccount, showTabs, startShell } from "./shell";
import { startTheme } from "./theme";
import { empty, link, notice } from "./widgets";

const LEAST_PAUSE_MS = 5000;
/** An open page keeps the server busy for at most a tenth of the time. */
const PAUSE_PER_ANSWER = 9;
const STILL_MS = 1500;

const missing: Page = {
  tab: "none",
  title: () => "No such page",
  controls: () => null,
  content: () => Promise.resolve(empty("This address names no page", link(address(""), "Go to the overview"))),
};

const state = {
  me: undefined as Me | undefined,
  asking: new AbortController(),
  timer: 0,
  path: "",
  /** When this address was last answered, in Unix seconds. */
  updated: undefined as number | undefined,
  isPaused: false,
  touched: 0,
};

function explain(error: unknown): Child {
  const message = sentence(error instanceof Error ? error.message : String(error));
  const status = error instanceof ApiError ? error.status : -1;

  if (status === 401)
    return empty("You are signed out", ["Run ", h("code", "", "gridlog token"),
      " on a login node, and open the link that it prints."], h("small", "", message));
  return empty({ 0: "The server does not answer", 403: "Your role does not show this",
    404: "Not found" }[status] ?? "This cannot be shown", message, link("#/", "Go to the overview"));
}

function show(content: Child): void {
  keepingFocus(shell.content, () => replace(shell.content, content));
  sweep();
}

function showLive(): void {
  const isLive = !state.isPaused && !shell.alert.hasChildNodes();

  shell.live.hidden = state.updated === undefined || parameter("now") !== undefined;
  shell.live.classList.toggle("on", isLive);
  shell.live.textContent = `${isLive ? "Live" : state.isPaused ? "Paused" : "Out of date"} · ${
    clock(state.updated ?? 0, true)}`;
}

async function ask(page: Page, signal: AbortSignal): Promise<Child> {
  if (!state.me?.clusters.length) {
    state.me = await new Api(signal).get("me");
    showAccount(state.me);
  }

  const cluster = clusterOf(state.me);
  const role = state.me.clusters.find(({ name }) => name === cluster)?.role ?? state.me.role;
  const now = parameter("now");
  return [
    now && notice("blue", `As of ${/^\d+$/.test(now) ? moment(Number(now), true) : now}. `,
      link(changed({ now: null }), "Go to the present")),
    await page.content({ api: new Api(signal, cluster), name: place().name, role, user: state.me.name }),
  ];
}

function fail(error: unknown): void {
  const isSignedOut = error instanceof ApiError && error.status === 401;

  if (isSignedOut) {
    state.me = state.updated = undefined;
    showAccount(undefined);
  }
  if (!(error instanceof ApiError)) console.error(error);
  replace(shell.alert, state.updated !== undefined && notice("amber",
    `These figures are from ${clock(state.updated, true)}, and cannot be updated: `,
    error instanceof Error && error.message));
  if (state.updated === undefined) show(explain(error));
}

async function update(): Promise<void> {
  clearTimeout(state.timer);
  state.asking.abort();

  const { signal } = (state.asking = new AbortController());
  const began = performance.now();
  try {
    const content = await ask(PAGES.get(place().page) ?? missing, signal);
    if (signal.aborted) return;
    if (state.updated === undefined || !isInUse()) {
      show(content);
      shell.alert.replaceChildren();
      state.updated = Date.now() / 1000;
    }
  } catch (error) {
    if (signal.aborted) return;
    fail(error);
  }
  document.body.classList.toggle("signed-out", state.me === undefined);
  shell.content.removeAttribute("aria-busy");
  showLive();
  updateIn(Math.max(LEAST_PAUSE_MS, PAUSE_PER_ANSWER * (performance.now() - began)));
}

/** Whether the user is pointing, dragging or selecting, which an update would interrupt. */
function isInUse(): boolean {
  return performance.now() - state.touched < STILL_MS || shell.content.matches(":active")
    || getSelection()?.type === "Range" && shell.content.contains(getSelection()?.anchorNode ?? null);
}

function updateIn(ms: number): void {
  state.timer = setTimeout(() => {
    const isFixed = parameter("now") !== undefined && state.updated !== undefined;

    if (state.isPaused || isFixed || document.hidden || isInUse()) updateIn(500);
    else void update();
  }, ms);
}

function navigate(): void {
  const { page: key, name } = place();
  const page = PAGES.get(key) ?? missing;
  const path = `${key}/${name}/${parameter("cluster")}`;

  document.title = `${page.title(name)} · gridlog`;
  shell.title.textContent = page.title(name);
  keepingFocus(shell.controls, () => replace(shell.controls, page.controls()));
  if (path !== state.path) {
    showTabs(page.tab);
    showAccount(state.me);
    show(h("div", "empty loading", "Loading…"));
    scrollTo(0, 0);
    if (state.path) shell.title.focus();
  }
  state.path = path;
  state.updated = undefined;
  shell.alert.replaceChildren();
  shell.content.setAttribute("aria-busy", "true");
  showLive();
  void update();
}

startTheme();
startShell();
shell.live.addEventListener("click", () => {
  state.isPaused = !state.isPaused;
  showLive();
});
for (const type of ["pointermove", "keydown"])
  shell.content.addEventListener(type, () => (state.touched = performance.now()));
addEventListener("hashchange", navigate);
navigate();
