// Switches between the light and the dark theme.

import { repaint } from "./plots/surface";

const KEY = "gridlog-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
let chosen: string | null = null;

function apply(theme = chosen ?? (system.matches ? "dark" : "light")): void {
  document.documentElement.dataset.theme = theme;
  repaint();
}

export function startTheme(): void {
  try {
    chosen = localStorage.getItem(KEY);
  } catch { /* A browser may forbid storage. */ }
  apply();
  system.addEventListener("change", () => apply());
  addEventListener("beforeprint", () => apply("light"));
  addEventListener("afterprint", () => apply());
}

export function toggleTheme(): void {
  chosen = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  apply();
  try {
    localStorage.setItem(KEY, chosen);
  } catch { /* It then lasts until the page is left. */ }
}
