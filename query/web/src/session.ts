// Who is signed in: signing out, changes in other tabs, and the address to return to.

import { request } from "./api";
import type { Me } from "./replies";

const NOBODY = "";
const SIGN_OUT_MS = 10_000;
const ASKED_KEY = `gridlog-asked ${location.pathname}`;
const ASKED_MS = 3_600_000;

const otherTabs = new BroadcastChannel(`gridlog ${location.pathname}`);
/** The name and role for which this tab's content was made. */
let shownFor: string | undefined;

/** False if it is another user than before. The tab then reloads, so that nothing of the former stays. */
export function noteUser(me: Me | undefined): boolean {
  const user = me ? `${me.name} ${me.role}` : NOBODY;

  if (me && shownFor !== undefined && user !== shownFor) {
    location.reload();
    return false;
  }
  if (user !== shownFor) otherTabs.postMessage(user);
  shownFor = user;
  return true;
}

export function followOtherTabs(onSignOut: () => void): void {
  otherTabs.onmessage = ({ data: user }) => {
    if (shownFor === undefined || user === shownFor) return;
    if (user !== NOBODY) return location.reload();
    shownFor = NOBODY;
    onSignOut();
  };
}

export async function signOut(): Promise<void> {
  await request("logout", { method: "POST", signal: AbortSignal.timeout(SIGN_OUT_MS) });
  noteUser(undefined);
}

/** Lets a proxy that takes passwords ask for one. */
export function offerPassword(): void {
  request("api/v1/me", { headers: {} }).then(() => location.reload(), () => undefined);
}

/** In the browser's storage, since a link to sign in often opens in another tab. */
export function rememberAddress(): void {
  try {
    if (location.hash) localStorage.setItem(ASKED_KEY, `${Date.now()} ${location.hash}`);
  } catch { /* A browser may forbid storage. */ }
}

export function takeRememberedAddress(): string | undefined {
  try {
    const [time, hash] = localStorage.getItem(ASKED_KEY)?.split(" ") ?? [];

    localStorage.removeItem(ASKED_KEY);
    return Date.now() - Number(time) < ASKED_MS ? hash : undefined;
  } catch {
    return undefined;
  }
}
