import type { TestContext } from "node:test";

import { Service } from "../../testing/service.ts";
import { Client, type Options, type TurnHandle } from "../src/index.ts";

/** A service for one test. Claims wait long, so that a busy machine cannot turn a verdict into a timeout. */
export async function setUp(t: TestContext, { started = true } = {}) {
  const service = await Service.create();
  const clients: Client[] = [];
  const errors: Error[] = [];
  t.after(async () => {
    await Promise.allSettled(clients.map((client) => client.close(AbortSignal.abort())));
    await service.remove();
  });
  if (started) await service.start();
  const connect = (options: Options = {}) => {
    const defaults = { nats: { servers: service.url }, claimTimeoutMs: 60_000, sweepEveryMs: 100 };
    const client = new Client({ ...defaults, onError: (error) => errors.push(error), ...options });
    clients.push(client);
    return client;
  };
  return { service, connect, errors };
}

/** Reports an attempt that writes and then stops with a text, which earns a `deliver`, or with none: a `finalize`. */
export async function writeThenStop(turn: TurnHandle, text?: string): Promise<void> {
  const attempt = turn.startAttempt("model");
  await attempt.next();
  attempt.responded({ calls: 1 });
  await attempt.tool("write", "write", () => undefined);
  await attempt.next();
  attempt.responded({ text });
  attempt.end();
}
