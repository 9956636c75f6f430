import { NotSentError } from "../errors.ts";
import { recent } from "../recent.ts";
import { keyOf } from "../text.ts";
import { pause } from "../wait.ts";

/** Where a message goes: the turn's session, and its thread or topic if it has one. */
export interface Destination {
  session: string;
  address?: string | undefined;
}

/** The chat's id for a message. */
export type Receipt = string | number;

/**
 * The bot's way into the chat. Each function throws a `NotSentError` if it is sure that nothing changed there. After
 * any other error nobody knows. Turn the chat library's own retries off.
 */
export interface ChatApi {
  /** Gives, or resolves to, the message's `Receipt`. Without one there can be no draft. */
  post(to: Destination, text: string): unknown;
  /** With `edit` and `delete`, answers stream into a draft. */
  edit?: ((to: Destination, receipt: string, text: string) => unknown) | undefined;
  delete?: ((to: Destination, receipt: string) => unknown) | undefined;
  /** Looks for a post whose result is unknown, and gives nothing if it never arrived. */
  find?: ((to: Destination, text: string) => Receipt | undefined | Promise<Receipt | undefined>) | undefined;
  /** The longest message, in UTF-16 code units. */
  limit?: number | undefined;
}

/** A request waits this long at most for a `Retry-After` to pass. Beyond that it fails, and the service waits. */
const LONGEST_WAIT_MS = 10_000;

/** Calls the chat, and spares it the requests that it would refuse: an early one, or an edit that changes nothing. */
export class Channel {
  readonly #chat: ChatApi;
  readonly #notBefore = recent<number>();
  readonly #shown = recent<string>();

  constructor(chat: ChatApi) {
    this.#chat = chat;
  }

  get limit(): number {
    return this.#chat.limit ?? Infinity;
  }

  get hasDrafts(): boolean {
    return this.#chat.edit !== undefined && this.#chat.delete !== undefined;
  }

  get canFind(): boolean {
    return this.#chat.find !== undefined;
  }

  async post(to: Destination, text: string, signal?: AbortSignal): Promise<string | undefined> {
    return receiptOf(await this.#request(to, () => this.#chat.post(to, text), signal));
  }

  async postDraft(to: Destination, text: string, signal: AbortSignal): Promise<string | undefined> {
    const receipt = await this.post(to, text, signal);
    if (receipt) this.#shown.set(keyOf(to.session, receipt), text);
    return receipt;
  }

  async edit(to: Destination, receipt: string, text: string, signal?: AbortSignal): Promise<void> {
    const key = keyOf(to.session, receipt);
    // Chats trim a message, so white space at its ends is no change.
    if (this.#shown.get(key)?.trim() === text.trim()) return;
    this.#shown.delete(key);
    await this.#request(to, () => this.#chat.edit?.(to, receipt, text), signal);
    this.#shown.set(key, text);
  }

  async delete(to: Destination, receipt: string): Promise<void> {
    this.forget(to, receipt);
    await this.#request(to, () => this.#chat.delete?.(to, receipt));
  }

  async find(to: Destination, text: string): Promise<string | undefined> {
    return receiptOf(await this.#request(to, () => this.#chat.find?.(to, text)));
  }

  /** Drops the text of a draft that will not be edited again. */
  forget(to: Destination, receipt: string): void {
    this.#shown.delete(keyOf(to.session, receipt));
  }

  async #request<T>({ session }: Destination, call: () => T, signal?: AbortSignal): Promise<Awaited<T>> {
    const waitMs = (this.#notBefore.get(session) ?? 0) - performance.now();
    if (waitMs > LONGEST_WAIT_MS) throw new NotSentError("the chat has asked for a pause", true, waitMs / 1000);
    if (waitMs > 0) await pause(Math.ceil(waitMs), signal);
    if (signal?.aborted) throw new NotSentError(signal.reason, true);
    try {
      return await call();
    } catch (error) {
      const seconds = error instanceof NotSentError ? error.retryAfter : undefined;
      if (seconds) this.#notBefore.set(session, performance.now() + seconds * 1000);
      throw error;
    }
  }
}

function receiptOf(posted: unknown): string | undefined {
  return typeof posted === "string" || typeof posted === "number" ? String(posted) : undefined;
}

/** Whether the chat refused a request, and would refuse it again. */
export function refusedForGood(error: unknown): boolean {
  return error instanceof NotSentError && !error.retryable;
}
