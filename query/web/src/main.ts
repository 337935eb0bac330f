// Shows the view that the address names.

import { Api } from "./api";
import { type Child, h, replace } from "./dom";
import { cause, nothingArrived, refusedLink, signedOut, unknownCluster } from "./explain";
import { moment } from "./format";
import type { Page } from "./page";
import { PAGES } from "./pages/all";
import { forgetCursors } from "./plots/surface";
import type { Me } from "./replies";
import { address, changed, parameter, place } from "./route";
import { followOtherTabs, noteUser, offerPassword, rememberAddress, signOut, takeRememberedAddress } from "./session";
import { shell, showAccount, showContent, showHeading, startShell } from "./shell";
import { startTheme } from "./theme";
import { showAndUpdate, stopUpdates, watchReader } from "./updates";
import { empty, link, notice } from "./widgets";

const missing: Page = {
  tab: "none",
  title: () => "No such page",
  controls: () => null,
  content: () => Promise.resolve(empty("This address names no page", link(address(""), "Go to the overview"))),
};

/** The page, name and cluster that are shown. */
let shownPath: string | undefined;

const currentPage = () => PAGES.get(place().page) ?? missing;
const currentPath = () => `${place().page}/${place().name}/${parameter("cluster")}`;
const roleOn = (me: Me, cluster?: string | null) => me.clusters.find(({ name }) => name === cluster)?.role;
const rewrite = (url: string) => history.replaceState(null, "", url);

function landing(me: Me): string {
  const isOrdinary = (roleOn(me, me.preferred_cluster) ?? me.role) === "user";
  return isOrdinary ? address("user", {}, me.name) : address("");
}

/** Every address names its cluster, so that it means the same to whoever opens it. */
function completeAddress(me: Me): void {
  const remembered = takeRememberedAddress();

  if (!location.hash) rewrite(remembered ?? landing(me));
  if (!parameter("cluster")) rewrite(changed({ cluster: me.preferred_cluster }));
}

async function ask(signal: AbortSignal): Promise<Child> {
  const me = await new Api(signal).get("me", { now: null });
  const before = location.hash;

  // Nothing is shown while the tab reloads.
  if (!noteUser(me)) return new Promise(() => undefined);
  completeAddress(me);
  if (location.hash !== before) showHeading(currentPage());
  shownPath = currentPath();
  showAccount(me, leave);

  const [page, cluster, now] = [currentPage(), parameter("cluster"), parameter("now")];
  const role = roleOn(me, cluster);
  if (me.clusters.length === 0 && !page.needsNoData) return nothingArrived();
  if (me.clusters.length > 0 && !role) return unknownCluster(cluster ?? "", me);
  return [
    now && notice("blue", `As of ${/^\d+$/.test(now) ? moment(Number(now), true) : now}. `,
      link(changed({ now: null }), "Go to the present")),
    await page.content({ api: new Api(signal, cluster), name: place().name, role: role ?? me.role, user: me.name }),
  ];
}

function showSignedOut(): void {
  stopUpdates();
  showAccount(undefined);
  showContent(signedOut());
}

function onSignedOut(): void {
  noteUser(undefined);
  rememberAddress();
  showSignedOut();
  offerPassword();
}

function leave(): void {
  shell.message.replaceChildren();
  signOut().then(showSignedOut, (error: unknown) =>
    replace(shell.message, notice("red", "You are still signed in, since signing out failed. ", cause(error), "Try again.")));
}

function navigate(): void {
  showHeading(currentPage());
  forgetCursors();
  if (currentPath() !== shownPath) {
    showContent(h("div", "empty loading", "Loading…"));
    scrollTo(0, 0);
    if (shownPath !== undefined) shell.title.focus();
  }
  shownPath = currentPath();
  showAndUpdate({ ask, onSignedOut, pauseSeconds: () => currentPage().pauseSeconds ?? 0 });
}

startTheme();
startShell();
watchReader();
followOtherTabs(showSignedOut);
if (place().page === "login") {
  replace(shell.message, refusedLink(place().name));
  rewrite(location.pathname);
}
addEventListener("hashchange", () => {
  shell.message.replaceChildren();
  navigate();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
navigate();
