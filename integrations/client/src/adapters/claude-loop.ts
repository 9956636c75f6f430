import { setImmediate } from "node:timers/promises";

import type {
  HookInput,
  HookJSONOutput,
  Options,
  PreToolUseHookInput,
  SDKAssistantMessage,
  SDKMessage,
  SDKPartialAssistantMessage,
} from "@anthropic-ai/claude-agent-sdk";

import type { Run } from "../bot/run.ts";
import type { Effect, Stop, Usage } from "../wire.ts";

type Hooks = NonNullable<Options["hooks"]>;

interface LoopOptions {
  effects: Map<string, Effect>;
  /** The message tool's full name. */
  messageTool: string;
  onSession: (id: string) => Promise<void>;
}

/** A response that has started, and is not yet reported as ended. */
interface OpenResponse {
  id?: string;
  text: string;
  calls: Set<string>;
  stop?: string | null;
  usage?: Usage;
}

const STOPS = new Map<string, Stop>([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "refusal"],
]);

/**
 * Reports the Claude Agent SDK's loop as an attempt. The stream shows where responses begin and end, and the hooks
 * hold each tool and each next model call until the service has had its say. A sub-agent counts as one call.
 */
export class ClaudeLoop {
  readonly #run: Run;
  readonly #options: LoopOptions;
  readonly #over = new AbortController();
  /** The caller has reported the start of the first. */
  #response: OpenResponse | undefined = opened();
  readonly #calls = new Map<string, { finish: (ok: boolean) => void; reported: Promise<unknown> }>();
  #reading: Promise<void> = Promise.resolve();

  constructor(run: Run, options: LoopOptions) {
    this.#run = run;
    this.#options = options;
  }

  /** Fires when the attempt is over although the SDK would go on. */
  get over(): AbortSignal {
    return this.#over.signal;
  }

  /** Returns the user's hooks with ours added. */
  hooks(own: Hooks = {}): Hooks {
    const hooks = [(input: HookInput) => this.#hook(input)];
    return {
      ...own,
      // If this process dies, the SDK's must not run a tool that nobody has recorded.
      PreToolUse: [...(own.PreToolUse ?? []), { hooks, onFailure: "block" }],
      PostToolUse: [...(own.PostToolUse ?? []), { hooks }],
      PostToolUseFailure: [...(own.PostToolUseFailure ?? []), { hooks }],
      PostToolBatch: [...(own.PostToolBatch ?? []), { hooks }],
    };
  }

  /** Takes the next message of the stream. */
  read(message: SDKMessage): Promise<void> {
    return (this.#reading = this.#read(message));
  }

  /** Ends the calls that the SDK left open. */
  async end(): Promise<void> {
    await Promise.all([...this.#calls.keys()].map((id) => this.#finishCall(id, false)));
  }

  get #stopped(): boolean {
    return this.over.aborted || this.#run.signal.aborted;
  }

  async #read(message: SDKMessage): Promise<void> {
    if (message.type === "system" && message.subtype === "init") await this.#options.onSession(message.session_id);
    if (this.#stopped) return;
    if ("parent_tool_use_id" in message && message.parent_tool_use_id) this.#run.progress();
    else if (message.type === "stream_event") await this.#streamed(message.event);
    else if (message.type === "assistant") await this.#block(message);
    else if (message.type === "result" && !message.is_error) this.#endResponse();
  }

  async #streamed(event: SDKPartialAssistantMessage["event"]): Promise<void> {
    if (event.type === "message_start") await this.#startResponse(event.message);
    const response = this.#response;
    if (!response) return;
    if (event.type === "content_block_delta") {
      if (event.delta.type === "text_delta") this.#run.stream(event.delta.text);
      else this.#run.progress();
    } else if (event.type === "message_delta") {
      response.stop = event.delta.stop_reason;
      if (response.usage) response.usage.output_tokens = event.usage.output_tokens;
    } else if (event.type === "message_stop") {
      this.#endResponse();
      // After an empty response the SDK tells the model to say something, and so it says its progress again. Whether
      // the user is owed more is for the service to decide.
      const empty = response.calls.size === 0 && !response.text.trim();
      if (empty && response.stop === "end_turn") this.#over.abort();
    }
  }

  /** Each block of a response is a message of its own. They come even when the SDK could not stream. */
  async #block({ message, error }: SDKAssistantMessage): Promise<void> {
    if (error) return;
    if (message.id !== this.#response?.id) await this.#startResponse(message);
    const response = this.#response;
    if (!response) return;
    response.stop ??= message.stop_reason;
    for (const block of message.content) {
      if (block.type === "text") response.text += block.text;
      if (block.type === "tool_use") response.calls.add(block.id);
    }
  }

  /** The SDK also calls the model where no hook sees it: after a broken stream, a Stop hook or a text that was cut off. */
  async #startResponse({ id, usage }: SDKAssistantMessage["message"]): Promise<void> {
    if (this.#response?.id !== undefined) this.#endResponse();
    if (!this.#response && !(await this.#next())) this.#over.abort();
    if (!this.#response) return;
    const cached = (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);
    this.#response.id = id;
    this.#response.usage = { input_tokens: usage.input_tokens + cached, output_tokens: usage.output_tokens };
  }

  async #next(): Promise<boolean> {
    if (await this.#run.next()) this.#response = opened();
    return this.#response !== undefined;
  }

  #endResponse(): void {
    if (this.#response?.id === undefined) return;
    const { text, calls, stop, usage } = this.#response;
    this.#response = undefined;
    this.#run.responded({ text, calls: calls.size, usage, stop: stop ? STOPS.get(stop) : "error" });
  }

  async #hook(input: HookInput): Promise<HookJSONOutput> {
    // A hook can overtake the messages that the SDK wrote before it.
    let reading: Promise<void> | undefined;
    while (reading !== this.#reading) {
      reading = this.#reading;
      await reading;
      await setImmediate();
    }
    if (input.hook_event_name === "PreToolUse") return this.#beforeTool(input);
    if (input.agent_id) return {};
    if (input.hook_event_name === "PostToolUse") await this.#finishCall(input.tool_use_id, true);
    if (input.hook_event_name === "PostToolUseFailure") await this.#finishCall(input.tool_use_id, false);
    return input.hook_event_name === "PostToolBatch" ? this.#afterTools() : {};
  }

  async #beforeTool({
    tool_name: name,
    tool_use_id: id,
    agent_id: subAgent,
  }: PreToolUseHookInput): Promise<HookJSONOutput> {
    if (this.#stopped) return denial("The turn is over.");
    if (!this.#run.tools) return denial("No tools are available. Write your answer.");
    if (name === this.#options.messageTool) return subAgent ? denial("Give this to your caller instead.") : {};
    if (subAgent) return {};

    const started = Promise.withResolvers<boolean>();
    const result = Promise.withResolvers<undefined>();
    const call = this.#run.tool(name, this.#options.effects.get(name) ?? "write", () => {
      started.resolve(true);
      return result.promise;
    });
    const reported = call.catch(() => started.resolve(false));
    if (!(await started.promise)) return denial("The turn is over.");
    const finish = (ok: boolean) => (ok ? result.resolve(undefined) : result.reject(new Error("the call failed")));
    this.#calls.set(id, { finish, reported });
    return {};
  }

  async #finishCall(id: string, ok: boolean): Promise<void> {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    call?.finish(ok);
    await call?.reported;
  }

  async #afterTools(): Promise<HookJSONOutput> {
    // A call that was denied its permission has no hook of its own.
    await this.end();
    this.#endResponse();
    const steers = this.#stopped ? [] : await this.#run.inputs();
    if (this.#stopped || !(await this.#next())) return { continue: false };
    if (steers.length === 0) return {};
    const additionalContext = `The user has added:\n\n${steers.join("\n\n")}`;
    return { hookSpecificOutput: { hookEventName: "PostToolBatch", additionalContext } };
  }
}

function opened(): OpenResponse {
  return { text: "", calls: new Set() };
}

function denial(permissionDecisionReason: string): HookJSONOutput {
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason } };
}
