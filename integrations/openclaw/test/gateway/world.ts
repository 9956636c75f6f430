import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { zstdDecompressSync } from "node:zlib";

import { completion, responses, type ModelRequest, type Step } from "./model.ts";

/** What is scripted for one chat. */
export interface Script {
  /** The model's answers in order. Past the last one it stops empty. */
  steps: Step[];
  /** The answers for a sub-agent or a scheduled job whose task holds `$TASK`. */
  task?: Step[];
  /** The Bot API refuses this text. */
  refuse?: string;
  /** The run yields. The chat is told so by a status line or by a draft, as timing decides, and neither is compared. */
  waits?: true;
}

/** One chat with the bot. A group has a negative id. */
export class Chat {
  readonly id: number;
  readonly script: Script;
  requests = 0;
  taskRequests = 0;
  /** What the chat shows of the bot's messages, by message id. */
  readonly messages = new Map<number, string>();
  /** The Bot API calls that changed the chat, as method and text. */
  readonly calls: [string, string][] = [];
  /** Resolve it to let a step with `hold` answer. */
  readonly held = Promise.withResolvers<undefined>();

  constructor(id: number, script: Script) {
    this.id = id;
    this.script = script;
  }

  get posts(): string[] {
    const all = [...this.messages.values()];
    return this.script.waits ? all.filter((text) => text.includes("42 rows")) : all;
  }
}

export const MEMBER = 42;
/** A member of every group who may not have commands run. */
export const GUEST = 43;
/** A group that the bot can send to, and where nobody writes. */
export const OTHER_GROUP = -1009000000000;
const BOT = { id: 123456, is_bot: true, first_name: "Test", username: "test_bot" };
export const MENTION = `@${BOT.username}`;

interface BotRequest {
  offset?: number;
  chat_id?: number | string;
  message_id?: number;
  text?: string;
  question?: string;
}

/** All that the gateway talks to, on one loopback port: two model providers and the Telegram Bot API. */
export class World {
  /** When the gateway last called the model or changed a chat. */
  lastActive = Date.now();
  polls = 0;
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error: unknown) => response.destroy(error as Error));
  });
  readonly #chats = new Map<number, Chat>();
  readonly #updates: { update_id: number; message: object }[] = [];
  #ids = 100;

  async start(): Promise<void> {
    // Codex tries a WebSocket first.
    this.#server.on("upgrade", (_, socket) => socket.end("HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n"));
    // A busy gateway can pick a connection up just as an idle limit closes it.
    this.#server.keepAliveTimeout = 0;
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  /** Writes the first message of a chat. The model is told the chat by the id in it. */
  open(chat: Chat, { mention = true, sender = MEMBER }: { mention?: boolean; sender?: number }): void {
    this.#chats.set(chat.id, chat);
    this.say(chat, `${mention ? MENTION : "All,"} please run report [${chat.id}]`, sender);
  }

  say(chat: Chat, text: string, sender = MEMBER): void {
    const from = { id: chat.id < 0 ? sender : chat.id, is_bot: false, first_name: "User" };
    const entities = text.startsWith(MENTION) ? [{ type: "mention", offset: 0, length: MENTION.length }] : [];
    const message = { ...this.#message(chat.id, text), from, entities };
    this.#updates.push({ update_id: message.message_id, message });
    this.lastActive = Date.now();
  }

  #message(chat: number, text: string) {
    return { message_id: ++this.#ids, date: Math.floor(Date.now() / 1000), chat: describeChat(chat), text };
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const raw = await buffer(request);
    const body = (request.headers["content-encoding"] === "zstd" ? zstdDecompressSync(raw) : raw).toString();
    const [, root, ...rest] = (request.url ?? "").split("/");
    if (root === "v1") return this.#model(rest.join("/"), body, response);
    const call = JSON.parse(body || "{}") as BotRequest;
    response.setHeader("content-type", "application/json");
    if (call.text !== undefined && call.text === this.#chats.get(Number(call.chat_id))?.script.refuse) {
      response.writeHead(400).end(JSON.stringify({ ok: false, error_code: 400, description: "Bad Request: refused" }));
    } else {
      response.end(JSON.stringify({ ok: true, result: await this.#telegram(rest.join("/"), call) }));
    }
  }

  async #telegram(method: string, request: BotRequest): Promise<unknown> {
    const { offset = 0, question = "", text = question, message_id = 0 } = request;
    const chatId = Number(request.chat_id);
    const chat = this.#chats.get(chatId);
    if (chat && !["sendChatAction", "getChat"].includes(method)) {
      chat.calls.push([method, text]);
      this.lastActive = Date.now();
    }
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
      case "sendPoll":
      case "editMessageText": {
        const message = { ...this.#message(chatId, text), ...(message_id ? { message_id } : {}) };
        chat?.messages.set(message.message_id, text);
        return method === "sendPoll" ? { ...message, poll: { id: String(message.message_id) } } : message;
      }
      case "deleteMessage":
        chat?.messages.delete(message_id);
        return true;
      default:
        return true;
    }
  }

  async #model(path: string, body: string, response: ServerResponse): Promise<void> {
    const answer = { "chat/completions": completion, responses }[path];
    if (!answer) return void response.writeHead(404).end();
    const asked = /please run report \[(-?\d+)\]/.exec(body);
    const chat = this.#chats.get(Number((asked ?? /do the task \[(-?\d+)\]/.exec(body))?.[1]));
    const step = (asked ? chat?.script.steps[chat.requests++] : chat?.script.task?.[chat.taskRequests++]) ?? {};
    this.lastActive = Date.now();
    if (step.hold) await chat?.held.promise;
    if (step.fail) return void response.writeHead(400).end(JSON.stringify({ error: { message: step.fail } }));
    const filled = JSON.stringify(step)
      .replaceAll("$TASK", `do the task [${chat?.id ?? 0}]`)
      .replaceAll("$CHAT", String(chat?.id))
      .replaceAll("$OTHER", String(OTHER_GROUP));
    answer(JSON.parse(filled) as Step, JSON.parse(body) as ModelRequest, String(++this.#ids), response);
  }
}

function describeChat(id: number): object {
  return id < 0 ? { id, type: "supergroup", title: "Team" } : { id, type: "private", first_name: "User" };
}
