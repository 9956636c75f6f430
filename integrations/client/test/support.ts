import type { TestContext } from "node:test";

import { eventually, Service } from "../../testing/service.ts";
import { Bot, Client, type BotOptions, type Options, type TurnHandle } from "../src/index.ts";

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

/** A bot on a service of its own. `say` gives it a message, and waits for the turn to close. */
export async function setUpBot(t: TestContext, options: Partial<BotOptions> & Pick<BotOptions, "agent">) {
  const { service, errors } = await setUp(t);
  const posts: string[] = [];
  const bot = new Bot({
    runtime: "bot",
    nats: { servers: service.url },
    claimTimeoutMs: 60_000,
    notice: "Sorry.",
    chat: { post: (_, text) => posts.push(text) },
    onError: (error) => errors.push(error),
    ...options,
  });
  t.after(() => bot.close(AbortSignal.abort()).catch(() => undefined));
  const closed = (turn: string) =>
    eventually("the close", async () => {
      const state = await bot.client.get({ session: "chat", turn }).catch(() => undefined);
      return state?.outcome && state;
    });
  let messages = 0;
  const say = async (text: string) => {
    const id = String(++messages);
    await bot.handle({ session: "chat", id, text });
    return closed(id);
  };
  return { bot, service, posts, errors, say, closed };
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
