// Requests to the API of gridlog serve.

import type { Replies } from "./replies";
import { type Parameters, parameter, queryOf } from "./route";

/** A failed request. The status is HTTP's, or 0 if nothing answered; the code is the reply's. */
export class ApiError extends Error {
  constructor(readonly status: number, message: string, readonly code?: string) {
    super(message);
  }
}

export const TIMEOUT_MS = 120_000;
const NO_ANSWER = "the network may be down, or gridlog serve stopped";
/** What a page calls the parameters that the API's messages name as flags. */
const FLAG_WORDS: Record<string, string | undefined> = { hosts: "nodes", bucket: "step", now: "time" };

/** Quoted text, such as what the user typed or a whole command, stays as it is. */
function withoutFlags(message: string): string {
  return message.replace(/(?<=^|\s)(?:'[^']*'|(with )?--([a-z][a-z-]*))/g, (all, isFilter?: string, flag?: string) =>
    (flag === undefined ? all : isFilter ? "with the filter" : FLAG_WORDS[flag] ?? flag));
}

/** The URL is relative, so that it holds under a proxy's prefix. The header keeps nginx from asking for a password. */
export async function request<Reply>(url: string, options: RequestInit): Promise<Reply> {
  const response = await fetch(url, { headers: { "X-Requested-With": "gridlog" }, ...options }).catch(() => undefined);
  const reply = (await response?.json().catch(() => undefined)) as
    ({ success?: boolean; message?: string; code?: string } & Reply) | undefined;

  if (reply?.success) return reply;
  if (response && reply?.message) throw new ApiError(response.status, withoutFlags(reply.message), reply.code);
  if (options.signal?.aborted) throw new ApiError(0, "the request timed out");
  // A reply that breaks off has begun well, and a proxy answers for a server that is gone.
  if (!response || response.ok || response.status >= 502) throw new ApiError(0, NO_ANSWER);
  throw new ApiError(response.status, `the answer, of status ${response.status}, is not one of gridlog's`);
}

/** Makes the requests of one view. */
export class Api {
  constructor(private readonly signal: AbortSignal, readonly cluster?: string) {}

  get<Command extends keyof Replies>(
    command: Command, parameters: Parameters = {}, operand?: string,
  ): Promise<Replies[Command]> {
    const path = operand === undefined ? command : `${command}/${encodeURIComponent(operand)}`;
    const query = queryOf({ cluster: this.cluster, now: parameter("now"), ...parameters });

    return request(`api/v1/${path}${query}`, { signal: this.signal });
  }

  /** For requests that outlast the update that makes them. */
  detached(): Api {
    return new Api(AbortSignal.timeout(TIMEOUT_MS), this.cluster);
  }
}

/** Returns the error in place of the reply, for an optional part of a page. */
export function orApiError<T>(request: Promise<T>): Promise<T | ApiError> {
  return request.catch((error: unknown) => {
    if (error instanceof ApiError && error.status !== 0 && error.status !== 401) return error;
    throw error;
  });
}
