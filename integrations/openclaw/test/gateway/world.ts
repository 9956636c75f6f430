import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** One answer of the scripted model. With neither text nor a call it is an empty stop. */
export interface Step {
  text?: string;
  call?: { name: string; args: object };
  /** An HTTP status to fail with. */
  fail?: number;
  /** The model hangs until this settles. */
  after?: () => Promise<unknown>;
}

/** One chat with the bot, and the model's script for it. */
export interface Chat {
  id: number;
  sender: number;
  script: Step[];
  requests: number;
  /** What the chat shows of the bot's messages, by message id. */
  messages: Map<number, string>;
}

/** A member of every group who may not have commands run. */
export const GUEST = 43;
const MEMBER = 42;
const BOT = { id: 123456, is_bot: true, first_name: "Test", username: "test_bot" };

/** All that the gateway talks to, on one loopback port: a model provider and the Telegram Bot API. */
export class World {
  /** When the gateway last called the model or changed a chat. */
  lastActive = Date.now();
  polls = 0;
  readonly #server = createServer((request, response) => {
    void readText(request).then((body) => this.#serve(request.url ?? "", body, response));
  });
  readonly #chats = new Map<number, Chat>();
  readonly #updates: { update_id: number; message: object }[] = [];
  #ids = 100;

  async start(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  /** Writes to the bot in a new chat. */
  open(kind: "group" | "direct", script: Step[], member = MEMBER): Chat {
    const id = kind === "group" ? -1001000000000 - ++this.#ids : 7000 + ++this.#ids;
    const chat = {
      id,
      sender: kind === "group" ? member : id,
      script,
      requests: 0,
      messages: new Map<number, string>(),
    };
    this.#chats.set(id, chat);
    this.say(chat, `@${BOT.username} please run report [${id}]`);
    return chat;
  }

  say(chat: Chat, text: string): void {
    const from = { id: chat.sender, is_bot: false, first_name: "User" };
    const mention = `@${BOT.username}`;
    const entities = text.startsWith(mention) ? [{ type: "mention", offset: 0, length: mention.length }] : [];
    const message = { ...this.#message(chat.id, text), from, entities };
    this.#updates.push({ update_id: message.message_id, message });
    this.lastActive = Date.now();
  }

  #message(chat: number, text: string) {
    return { message_id: ++this.#ids, date: Math.floor(Date.now() / 1000), chat: describeChat(chat), text };
  }

  async #serve(url: string, body: string, response: ServerResponse): Promise<void> {
    if (url.endsWith("/chat/completions")) return this.#model(body, response);
    const result = await this.#telegram(url.split("/").at(-1), JSON.parse(body || "{}") as BotRequest);
    response.setHeader("content-type", "application/json").end(JSON.stringify({ ok: true, result }));
  }

  async #telegram(method: string | undefined, request: BotRequest): Promise<unknown> {
    const { offset = 0, text = "", message_id = 0 } = request;
    const chatId = Number(request.chat_id);
    const shown = this.#chats.get(chatId)?.messages;
    switch (method) {
      case "getMe":
        return BOT;
      case "getChat":
        return describeChat(chatId);
      case "getUpdates":
        this.polls++;
        await sleep(200);
        return this.#updates.filter((update) => update.update_id >= offset);
      case "sendMessage":
      case "editMessageText": {
        const message = { ...this.#message(chatId, text), ...(message_id ? { message_id } : {}) };
        shown?.set(message.message_id, text);
        this.lastActive = Date.now();
        return message;
      }
      case "deleteMessage":
        return shown?.delete(message_id);
      default:
        return true;
    }
  }

  async #model(body: string, response: ServerResponse): Promise<void> {
    const chat = this.#chats.get(Number(/please run report \[(-?\d+)\]/.exec(body)?.[1]));
    const step = chat?.script[chat.requests++] ?? {};
    this.lastActive = Date.now();
    await step.after?.();
    if (step.fail) {
      response.writeHead(step.fail).end(JSON.stringify({ error: { message: "scripted failure" } }));
      return;
    }
    const id = String(++this.#ids);
    const { call, text = "" } = step;
    const called = call && { name: call.name, arguments: JSON.stringify(call.args) };
    const delta = called
      ? { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] }
      : { content: text };
    const chunks = [
      { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      {
        choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }],
        usage: { prompt_tokens: 1000, completion_tokens: 20, total_tokens: 1020 },
      },
    ];
    const lines = chunks.map((chunk) =>
      JSON.stringify({ id, object: "chat.completion.chunk", model: "scripted", ...chunk }),
    );
    response.setHeader("content-type", "text/event-stream");
    response.end([...lines, "[DONE]"].map((line) => `data: ${line}\n\n`).join(""));
  }
}

interface BotRequest {
  offset?: number;
  chat_id?: number | string;
  message_id?: number;
  text?: string;
}

function describeChat(id: number): object {
  return id < 0 ? { id, type: "supergroup", title: "Team" } : { id, type: "private", first_name: "User" };
}
