// What surrounds every page: the top bar, the heading, the footer and the keys.

import { type Child, h, replace } from "./dom";
import { replaceInPlace } from "./keep";
import type { Page } from "./page";
import { PAGES, TABS } from "./pages/all";
import { sweep } from "./plots/surface";
import { sameRange } from "./range";
import type { Me } from "./replies";
import { address, changed, parameter, place } from "./route";
import { toggleTheme } from "./theme";

/** Pages whose name means something else, or nothing, on another cluster. */
const OF_ONE_CLUSTER = ["job", "node"];

export const shell = {
  brand: h("a", "brand", h("img", { src: "icon.svg", alt: "" }), "gridlog"),
  tabs: h("nav", { class: "tabs", "aria-label": "Pages" }),
  account: h("div", "account"),
  title: h("h1", { tabindex: -1 }),
  live: h("button", { class: "live", type: "button", title: "Pause or resume the updates" }),
  controls: h("div", "controls"),
  /** About signing in or out. */
  message: h("div", "alert"),
  /** About the updates. */
  alert: h("div", "alert"),
  content: h("div", { id: "content" }),
  footer: h("footer"),
};

export function showHeading(page: Page): void {
  document.title = `${page.title(place().name)} · gridlog`;
  shell.title.textContent = page.title(place().name);
  shell.brand.href = address("", { now: null });
  replaceInPlace(shell.controls, page.controls());
  replaceInPlace(shell.tabs, TABS.map(([key, label]) =>
    h("a", { href: address(key, sameRange()), "aria-current": key === page.tab && "page" }, label)));
}

export function showContent(content: Child): void {
  replaceInPlace(shell.content, content);
  sweep();
}

function changeCluster(cluster: string): void {
  const { page } = place();

  location.hash = OF_ONE_CLUSTER.includes(page) ? address(PAGES.get(page)?.tab ?? "", { ...sameRange(), cluster })
    : changed({ cluster, rows: null });
}

function clusterPicker({ clusters }: Me): Child {
  if (clusters.length < 2) return clusters.map(({ name }) => h("span", "chip", name));

  const select = h("select", { "aria-label": "Cluster", change: () => changeCluster(select.value) },
    clusters.map(({ name }) => h("option", { value: name }, name)));
  select.value = parameter("cluster") ?? "";
  return select;
}

/** What the account was last drawn from. Drawing it again would close an open list of clusters. */
let drawnFrom = "";

export function showAccount(me: Me | undefined, signOut?: () => void): void {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const from = JSON.stringify([me, address("")]);
  if (from === drawnFrom) return;

  drawnFrom = from;
  document.body.classList.toggle("signed-out", !me);
  replaceInPlace(shell.account, [
    me && [clusterPicker(me),
      h("a", { class: "note user", title: me.role, href: address("user", {}, me.name) }, me.name)],
    me?.identified_by === "token" && h("button", { type: "button", click: signOut }, "Sign out"),
    h("button", { type: "button", click: toggleTheme, "aria-label": "Light or dark", title: "Light or dark" },
      h("span", "half")),
  ]);
  replace(shell.footer, me && [
    h("span", "", [`gridlog ${me.version}`, parameter("cluster"), `times in ${zone}`].filter(Boolean).join(" · ")),
    h("span", "keys", h("kbd", "", "1"), "–", h("kbd", "", String(TABS.length)), " pages · ", h("kbd", "", "/"),
      " search · in a plot, drag or ", h("kbd", "", "+"), " zooms in, ", h("kbd", "", "−"),
      " out, and the arrows read values"),
  ]);
}

function onKey(event: KeyboardEvent): void {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const tab = TABS[Number(event.key) - 1];
  const search = shell.controls.querySelector("input");

  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (tab) location.hash = address(tab[0], sameRange());
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
}

export function startShell(): void {
  document.body.append(
    h("header", "top", shell.brand, shell.tabs, shell.account),
    h("main", "", h("div", "heading", shell.title, shell.live, shell.controls), shell.message, shell.alert, shell.content),
    shell.footer);
  addEventListener("keydown", onKey);
}
