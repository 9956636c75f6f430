import { setMaxListeners } from "node:events";

import { asError } from "./errors.ts";

/** Returns a controller whose signal any number of waits may share. */
export function shared(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Ends as `work` does, or rejects with the signal's reason if that comes first. The work goes on. */
export function until<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(asError(signal.reason));
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Ends as `work` does, or gives undefined after `ms` or once any signal has fired. */
export async function within<T>(
  ms: number,
  work: Promise<T> | undefined,
  ...signals: (AbortSignal | undefined)[]
): Promise<T | undefined> {
  const { promise, resolve, reject } = Promise.withResolvers<T | undefined>();
  const giveUp = () => resolve(undefined);
  work?.then(resolve, reject);
  // After a busy spell timers run before I/O does, so an answer that has arrived gets its turn first.
  const timer = setTimeout(() => setImmediate(giveUp), ms);
  for (const signal of signals) {
    if (signal?.aborted) giveUp();
    else signal?.addEventListener("abort", giveUp, { once: true });
  }
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal?.removeEventListener("abort", giveUp);
  }
}

/** Resolves after `ms`, or once any signal has fired. */
export async function pause(ms: number, ...signals: (AbortSignal | undefined)[]): Promise<void> {
  await within(ms, undefined, ...signals);
}
