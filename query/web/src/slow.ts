// Parts of a page whose request is costly. The page does not wait for them, and they are asked seldom.

import { type Api, ApiError } from "./api";
import { type Child, h, replace } from "./dom";
import { sentence } from "./format";
import type { Replies } from "./replies";
import { type Parameters, address } from "./route";

/** Such a part keeps the server busy for at most a twentieth of the time. */
const KEEP_PER_ANSWER = 19;
const RETRY_MS = 5000;

interface Answer {
  reply: unknown;
  renewAt: number;
  /** From then on it is too old to show while it is renewed. */
  dropAt: number;
}

const answers = new Map<string, Answer>();
const requests = new Map<string, Promise<Answer>>();

async function renew(key: string, keepMs: number, ask: () => Promise<unknown>): Promise<Answer> {
  const began = performance.now();
  const reply = await ask().catch((error: unknown) => error);
  const kept = Math.max(reply instanceof Error ? RETRY_MS : keepMs, KEEP_PER_ANSWER * (performance.now() - began));
  const answer = { reply, renewAt: performance.now() + kept, dropAt: performance.now() + 2 * kept };

  requests.delete(key);
  answers.set(key, answer);
  return answer;
}

export function slowPart<Command extends keyof Replies>(
  api: Api, command: Command, parameters: Parameters, keepSeconds: number,
  show: (reply: Replies[Command]) => Child, meanwhile: Child = h("p", "calm", "Looking…"),
): HTMLElement {
  const key = address(command, { cluster: api.cluster, ...parameters });
  const element = h("div", "slow");
  const fill = ({ reply }: Answer) => {
    replace(element, reply instanceof ApiError
      ? h("p", "note", `This cannot be shown. ${sentence(reply.message)}`) : show(reply as Replies[Command]));
    element.removeAttribute("aria-busy");
  };

  for (const [each, { dropAt }] of answers) if (dropAt < performance.now()) answers.delete(each);

  const answer = answers.get(key);
  if ((answer?.renewAt ?? 0) < performance.now() && !requests.has(key))
    requests.set(key, renew(key, keepSeconds * 1000, () => api.detached().get(command, parameters)));
  if (answer) {
    fill(answer);
  } else {
    replace(element, meanwhile);
    element.setAttribute("aria-busy", "true");
    void requests.get(key)?.then(fill);
  }
  return element;
}
