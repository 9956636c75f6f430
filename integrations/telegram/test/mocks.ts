import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** A response of the model. With `hold` the stream stays open after its text, until `release` sends the `rest`. */
export interface Scripted {
  text?: string;
  call?: [name: string, input: object];
  hold?: boolean;
  rest?: string;
}

interface Call {
  offset?: number;
  chat_id: number;
  message_id: number;
  message_thread_id?: number;
  text: string;
}

/** Telegram's Bot API and an OpenAI-compatible model, on one loopback port. */
export class Mocks {
  /** The bot's messages that the user sees, by id. */
  readonly messages = new Map<number, Call>();
  readonly modelRequests: string[] = [];
  /** The numbers of the sendMessage requests that get a 429. */
  readonly limited = new Set<number>();
  posts = 0;
  release = () => undefined as unknown;
  readonly #script: Scripted[];
  readonly #updates: { update_id: number; message: object }[] = [];
  readonly #server = createServer((request, out) => {
    void json(request)
      .catch(() => ({}))
      .then((body) =>
        request.url === "/chat/completions"
          ? this.#complete(body, out)
          : this.#botApi(request.url ?? "", body as Call, out),
      );
  });

  constructor(script: Scripted[]) {
    this.#script = script;
  }

  get chat(): string[] {
    return [...this.messages.values()].map(({ text }) => text);
  }

  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  /** The user writes. */
  say(text: string, fields: object = {}): void {
    const id = this.#updates.length + 1;
    const entities = text.startsWith("/") ? [{ type: "bot_command", offset: 0, length: text.length }] : [];
    const message = { message_id: id, date: 1, chat: { id: 7, type: "private" }, from: { id: 7 }, text, entities };
    this.#updates.push({ update_id: id, message: { ...message, ...fields } });
  }

  async #botApi(url: string, call: Call, out: ServerResponse): Promise<unknown> {
    const ok = (result: unknown) => out.end(JSON.stringify({ ok: true, result }));
    const refuse = (error_code: number, description: string, parameters = {}) =>
      out.writeHead(error_code).end(JSON.stringify({ ok: false, error_code, description, parameters }));
    if (!url.startsWith("/bot1:invented/")) return refuse(401, "Unauthorized");
    switch (url.split("/")[2]) {
      case "getMe":
        return ok({ id: 1, is_bot: true, username: "test_bot" });
      case "getUpdates":
        await sleep(50);
        return ok(this.#updates.filter(({ update_id }) => update_id >= (call.offset ?? 0)));
      case "sendMessage":
        if (call.text.length > 4096) return refuse(400, "Bad Request: message is too long");
        if (this.limited.delete(this.posts + 1)) return refuse(429, "Too Many Requests", { retry_after: 1 });
        this.messages.set(1000 + ++this.posts, call);
        return ok({ message_id: 1000 + this.posts });
      case "editMessageText": {
        const message = this.messages.get(call.message_id);
        if (!message) return refuse(400, "Bad Request: message to edit not found");
        if (message.text === call.text) return refuse(400, "Bad Request: message is not modified");
        message.text = call.text;
        return ok(true);
      }
      case "deleteMessage":
        return this.messages.delete(call.message_id)
          ? ok(true)
          : refuse(400, "Bad Request: message to delete not found");
      default:
        return ok(true);
    }
  }

  async #complete(request: unknown, out: ServerResponse): Promise<unknown> {
    const next = this.#script[this.modelRequests.push(JSON.stringify(request)) - 1];
    if (!next) return out.writeHead(400).end('{"error":{"message":"the script has ended"}}');
    const chunk = (delta: object, finish_reason?: string) =>
      out.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    out.writeHead(200, { "Content-Type": "text/event-stream" });
    chunk({ role: "assistant", content: next.text ?? "" });
    if (next.hold) await new Promise((resolve) => (this.release = () => resolve(undefined)));
    if (next.rest) chunk({ content: next.rest });
    if (next.call) {
      const call = { name: next.call[0], arguments: JSON.stringify(next.call[1]) };
      chunk({ tool_calls: [{ index: 0, id: `call_${this.modelRequests.length}`, function: call }] });
    }
    chunk({}, next.call ? "tool_calls" : "stop");
    return out.end("data: [DONE]\n\n");
  }
}
