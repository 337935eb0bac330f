// Requests to the API of gridlog serve.

import type { Replies } from "./replies";
import { type Parameters, parameter, queryOf } from "./route";

/** A failed request. The status is HTTP's, or 0 if nothing answered; the code is the reply's. */
export class ApiError extends Error {
  constructor(readonly status: number, message: string, readonly code?: string) {
    super(message);
  }
}

/** Makes the requests of one view. Its URLs are relative, so that they hold under a proxy's prefix. */
export class Api {
  constructor(private readonly signal: AbortSignal, private readonly cluster?: string) {}

  async get<Command extends keyof Replies>(
    command: Command, parameters: Parameters = {}, operand?: string,
  ): Promise<Replies[Command]> {
    const path = operand === undefined ? command : `${command}/${encodeURIComponent(operand)}`;
    const query = queryOf({ cluster: this.cluster, now: parameter("now"), ...parameters });
    const response = await fetch(`api/v1/${path}${query}`, { signal: this.signal }).catch(() => {
      throw new ApiError(0, "the network may be down, or gridlog serve stopped.");
    });
    const reply = (await response.json().catch(() => null)) as
      ({ success: boolean; message: string; code?: string } & Replies[Command]) | null;

    if (reply?.success) return reply;
    throw new ApiError(response.status,
      reply?.message ?? `The answer, of status ${response.status}, is not one of gridlog's.`, reply?.code);
  }
}

/** Returns the error in place of the reply, for an optional part of a page. */
export function orApiError<T>(request: Promise<T>): Promise<T | ApiError> {
  return request.catch((error: unknown) => {
    if (error instanceof ApiError && error.status !== 0 && error.status !== 401) return error;
    throw error;
  });
}
