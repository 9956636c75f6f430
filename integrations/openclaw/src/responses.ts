import type { EventOf, Stop } from "@turnkeeper/client";

import type { AgentEvent, Block, Row } from "./host.ts";
import type { Place } from "./calls.ts";
import type { Turn } from "./turn.ts";

type Response = Pick<EventOf<"response.ended">, "stop" | "calls" | "text" | "usage">;

const STOPS: Partial<Record<string, Stop>> = {
  toolUse: "tool_use",
  length: "length",
  error: "error",
  aborted: "error",
};

/** Whether a row is a model's. OpenClaw's copies of its own posts are not. */
export function isResponse(row: Row): boolean {
  return row.role === "assistant" && row.model !== "delivery-mirror" && row.model !== "gateway-injected";
}

export function blocksOf({ content = [] }: Row): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

/**
 * Reports the model's responses in one attempt. The built-in harness writes a row for each. Codex writes one for each
 * call and none for an empty stop, but counts tokens twice a response: when the model is done, and when its calls are.
 * Calls that no count parts are taken as one response, which can only make progress look stale.
 */
export class Responses {
  /** The text of the latest response, if that ended cleanly. It stays in this process. */
  closingText: string | undefined;

  readonly #turn: Turn;
  readonly #attempt: string;
  #latest: string | undefined;
  /** The calls of a response that has no row. */
  #calls = 0;
  #counted = false;
  #usage = { input_tokens: 0, output_tokens: 0 };
  #streamed = "";

  constructor(turn: Turn, attempt: string) {
    this.#turn = turn;
    this.#attempt = attempt;
  }

  /** Takes a whole response. */
  row(row: Row): void {
    const blocks = blocksOf(row);
    const calls = blocks.filter((block) => block.type === "toolCall").length;
    const stop = STOPS[row.stopReason ?? ""] ?? (calls > 0 ? "tool_use" : "stop");
    const answer = blocks.filter((block) => block.type === "text" && !block.textSignature?.includes('"commentary"'));
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = row.usage ?? {};
    this.endCalls();
    this.#end({
      stop,
      calls: stop === "error" ? 0 : calls,
      text: stop === "tool_use" ? "" : answer.map((block) => block.text).join("\n"),
      usage: { input_tokens: Math.round(input + cacheRead + cacheWrite), output_tokens: Math.round(output) },
    });
  }

  /** Says where a call belongs. `announced` is true if a row has told of its response. */
  place(announced: boolean): Place {
    if (!announced && this.#calls++ === 0) {
      this.#latest = this.#turn.newId("response");
      this.#turn.report({ type: "response.started", attempt: this.#attempt, response: this.#latest });
    }
    this.closingText = undefined;
    this.#streamed = "";
    return { attempt: this.#attempt, response: this.#latest };
  }

  streamed(text: string): void {
    this.#streamed = text;
  }

  /** Takes one of Codex's counts. `output` is what the run has added since the last. */
  counted({ inputTokens }: AgentEvent["data"], output: number | undefined): void {
    if (output !== undefined) {
      this.#counted = true;
      this.#usage.output_tokens += output;
    } else if (inputTokens !== undefined && this.#counted) {
      this.#usage.input_tokens = inputTokens;
      this.endCalls();
    }
  }

  /** Ends a response that is known only by its calls. */
  endCalls(): void {
    if (this.#calls > 0) this.#end({ stop: "tool_use", calls: this.#calls, usage: this.#usage }, this.#latest);
  }

  /** Takes it that the model has stopped, where no row has said so. */
  inferStop(): void {
    if (this.closingText === undefined) this.#end({ stop: "stop", calls: 0, text: this.#streamed, usage: this.#usage });
  }

  #end(ended: Response, response = this.#turn.newId("response")): void {
    this.#turn.report({ ...ended, type: "response.ended", attempt: this.#attempt, response });
    this.closingText = ended.stop === "stop" || ended.stop === "length" ? ended.text : undefined;
    this.#latest = response;
    this.#calls = 0;
    this.#counted = false;
    this.#usage = { input_tokens: 0, output_tokens: 0 };
  }
}
