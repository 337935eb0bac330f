// What surrounds every page: the top bar, the heading, the footer and the keys.

import { h, replace } from "./dom";
import { TABS } from "./pages/all";
import type { Me } from "./replies";
import { address, parameter } from "./route";
import { toggleTheme } from "./theme";

export const shell = {
  tabs: h("nav", { class: "tabs", "aria-label": "Pages" }),
  account: h("div", "account"),
  title: h("h1", { tabindex: -1 }),
  live: h("button", { class: "live", type: "button", title: "Pause or resume the updates" }),
  controls: h("div", "controls"),
  alert: h("div"),
  content: h("div", { id: "content" }),
  footer: h("footer"),
};

export function clusterOf(me: Me): string | undefined {
  return parameter("cluster") ?? me.clusters.find(({ name }) => name === me.cluster)?.name
    ?? me.clusters[0]?.name;
}

export function showTabs(current: string | undefined): void {
  replace(shell.tabs, TABS.map(([page, label]) =>
    h("a", { href: address(page), "aria-current": page === current && "page" }, label)));
}

function clusterPicker(me: Me): HTMLElement | undefined {
  const current = clusterOf(me);
  if (me.clusters.length < 2) return current ? h("span", "chip", current) : undefined;

  const select = h("select", {
    "aria-label": "Cluster", change: () => (location.hash = address("", { cluster: select.value })),
  }, me.clusters.map(({ name }) => h("option", { value: name, selected: name === current }, name)));
  return select;
}

function signOut(): void {
  void fetch("logout", { method: "POST" }).finally(() => location.reload());
}

export function showAccount(me: Me | undefined): void {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

  replace(shell.account, [
    me && [clusterPicker(me), h("span", { class: "note", title: me.role }, me.name)],
    me?.identified_by === "token" && h("button", { type: "button", click: signOut }, "Sign out"),
    h("button", { type: "button", click: toggleTheme, "aria-label": "Light or dark", title: "Light or dark" },
      h("span", "half")),
  ]);
  replace(shell.footer, me && [
    h("span", "", [`gridlog ${me.version}`, clusterOf(me), `times in ${zone}`].filter(Boolean).join(" · ")),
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
  if (tab) location.hash = address(tab[0]);
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
}

export function startShell(): void {
  document.body.append(
    h("header", "top", h("a", { class: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "gridlog"),
      shell.tabs, shell.account),
    h("main", "", h("div", "heading", shell.title, shell.live, shell.controls), shell.alert, shell.content),
    shell.footer);
  addEventListener("keydown", onKey);
}

/** Replaces elements, and moves the focus to the focused element's replacement. */
export function keepingFocus(within: HTMLElement, rebuild: () => void): void {
  const focusable = () => [...within.querySelectorAll<HTMLElement>("a, button, input, select, [tabindex]")];
  const index = focusable().findIndex((element) => element === document.activeElement);

  rebuild();
  focusable()[index]?.focus({ preventScroll: true });
}
