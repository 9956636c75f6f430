import {
  jsonSchema,
  tool,
  ToolLoopAgent,
  type FinishReason,
  type LanguageModelCallEndEvent,
  type ModelMessage,
  type StepResult,
  type ToolLoopAgentSettings,
  type ToolSet,
} from "ai";

import { MESSAGE_TOOL, SEND_RESULTS, STOPPED } from "../bot/prompts.ts";
import type { Agent, Run } from "../bot/run.ts";
import { memoryStore, type Store } from "../store.ts";
import type { Effect, Stop } from "../wire.ts";
import { Transcript } from "./transcript.ts";

export interface AiSdkOptions {
  /** What each tool does. One that is not named counts as a `write`, and so is never run twice. */
  effects?: Record<string, Effect> | undefined;
  /** Where transcripts are kept. The default is memory, from which a turn cannot go on after a restart. */
  store?: Store | undefined;
  /** How many earlier turns of the session the model sees. The default is 20. */
  history?: number | undefined;
  /** The message tool's name, or false for none. The default is `message`. */
  messageTool?: string | false | undefined;
}

type Settings = ToolLoopAgentSettings<never, ToolSet>;

/** The SDK's own limit, for an agent with no `stopWhen`. */
const DEFAULT_STEPS = 20;
const STOPS: Partial<Record<FinishReason, Stop>> = { length: "length", "content-filter": "refusal", error: "error" };

/** Makes a bot's agent from a `ToolLoopAgent` of the Vercel AI SDK, whose settings and callbacks still apply. */
export function aiSdkAgent(agent: { readonly settings: { model: unknown } }, options: AiSdkOptions = {}): Agent {
  const settings = agent.settings as Settings;
  const { store = memoryStore(), history = 20, messageTool = MESSAGE_TOOL.name } = options;
  if (messageTool && settings.tools?.[messageTool]) {
    throw new TypeError(`the agent has a tool named ${messageTool} already: remove it, or set messageTool`);
  }
  return async (run) => {
    const transcript = await Transcript.load<ModelMessage>(store, run.message.session, run.message.id, history);
    try {
      await new Loop(run, transcript, options.effects ?? {}, messageTool).run(settings);
    } finally {
      if (run.stoppedByUser) await transcript.end(said(STOPPED));
    }
  };
}

/** One attempt, as one call of the SDK's own loop. */
class Loop {
  readonly #run: Run;
  readonly #transcript: Transcript<ModelMessage>;
  readonly #effects: Map<string, Effect>;
  readonly #messageTool: string | false;
  /** Steers that are in the transcript, but not yet in the SDK's messages. */
  #steers: ModelMessage[] = [];
  /** Ends once the calls of the latest response are reported and saved. The SDK ignores a callback's error. */
  #recorded: Promise<void> = Promise.resolve();

  constructor(
    run: Run,
    transcript: Transcript<ModelMessage>,
    effects: Record<string, Effect>,
    messageTool: string | false,
  ) {
    this.#run = run;
    this.#transcript = transcript;
    this.#effects = new Map(Object.entries(effects));
    this.#messageTool = messageTool;
  }

  async run(settings: Settings): Promise<void> {
    const [run, transcript] = [this.#run, this.#transcript];
    const { text } = run.message;
    // With nothing to go on from, the message is run from the top.
    if (!run.instruction) transcript.messages.splice(1);
    if (transcript.messages.length === 0) {
      if (text === undefined) throw new Error("the turn's message is not in this worker's store");
      transcript.messages.push(said(text));
    }
    if (run.instruction) transcript.messages.push(said(run.instruction));
    const call = { messages: [...transcript.history, ...transcript.messages], abortSignal: run.signal };
    await transcript.save();
    if (!(await this.#advance())) return;

    const agent = new ToolLoopAgent({
      ...settings,
      prepareCall: async (given) =>
        this.#attach(((await settings.prepareCall?.(given)) ?? given) as Settings) as typeof given,
    } satisfies Settings);
    const onStepEnd = (step: StepResult<ToolSet>) => this.#stepEnded(step);
    try {
      if (run.streams) await this.#read((await agent.stream({ ...call, onStepEnd })).stream);
      else await agent.generate({ ...call, onStepEnd });
    } finally {
      await this.#recorded;
    }
  }

  async #read(parts: AsyncIterable<{ type: string; text?: string; error?: unknown }>): Promise<void> {
    const errors: unknown[] = [];
    for await (const part of parts) {
      if (part.type === "text-delta") this.#run.stream(part.text ?? "");
      else if (part.type === "error") errors.push(part.error);
      else if (part.type.endsWith("-delta")) this.#run.progress();
    }
    this.#run.signal.throwIfAborted();
    if (errors.length > 0) throw errors[0];
  }

  /** Takes any steers, and says whether the model is to be called. */
  async #advance(): Promise<boolean> {
    await this.#recorded;
    this.#steers = (await this.#run.inputs()).map(said);
    if (this.#steers.length > 0) {
      this.#transcript.messages.push(...this.#steers);
      await this.#transcript.save();
    }
    return this.#run.next();
  }

  /** Adds the attempt's part to the settings of a call. */
  #attach(call: Partial<Settings>): Partial<Settings> {
    const stops = [call.stopWhen ?? (({ steps }: { steps: unknown[] }) => steps.length >= DEFAULT_STEPS)].flat();
    const noTools = this.#run.tools ? {} : { activeTools: [], toolChoice: "none" as const };
    const { activeTools } = call;
    return {
      ...call,
      tools: this.#tools(call.tools ?? {}),
      ...(activeTools && this.#messageTool && { activeTools: [...activeTools, this.#messageTool] }),
      stopWhen: async (state) => {
        const met = await Promise.all(stops.map(async (stop) => stop(state)));
        return met.includes(true) || !(await this.#advance());
      },
      prepareStep: async (step) => {
        const messages = [...step.messages, ...this.#steers.splice(0)];
        return { messages, ...(await call.prepareStep?.({ ...step, messages })), ...noTools };
      },
      onLanguageModelCallEnd: async (event) => {
        this.#recorded = this.#responded(event);
        await this.#recorded;
        await call.onLanguageModelCallEnd?.(event);
      },
    };
  }

  #tools(own: ToolSet): ToolSet {
    const tools = Object.fromEntries(Object.entries(own).map(([name, given]) => [name, this.#reported(name, given)]));
    if (!this.#messageTool) return tools;
    const message = tool({
      description: MESSAGE_TOOL.description,
      inputSchema: jsonSchema<{ text?: unknown; final?: unknown }>({
        type: "object",
        properties: {
          text: { type: "string", description: MESSAGE_TOOL.text },
          final: { type: "boolean", description: MESSAGE_TOOL.final },
        },
        required: ["text", "final"],
        additionalProperties: false,
      }),
      execute: async ({ text, final }) => {
        if (typeof text !== "string") throw new TypeError("text must be a string");
        return SEND_RESULTS[await this.#run.send(text, typeof final === "boolean" ? final : undefined)];
      },
    });
    return { ...tools, [this.#messageTool]: message };
  }

  #reported(name: string, given: ToolSet[string]): ToolSet[string] {
    const execute = given.execute as ((input: unknown, options: unknown) => unknown) | undefined;
    if (!execute) return given;
    return {
      ...given,
      execute: async (input: unknown, options: unknown) => {
        await this.#recorded;
        return this.#run.tool(name, this.#effect(name), () => lastValue(execute.call(given, input, options)));
      },
    } as ToolSet[string];
  }

  #effect(name: string): Effect {
    return this.#effects.get(name) ?? "write";
  }

  async #responded({ content, finishReason, usage }: LanguageModelCallEndEvent): Promise<void> {
    const calls = content.filter((part) => part.type === "tool-call");
    const own = calls.filter((call) => !call.providerExecuted);
    for (const { toolName } of calls.filter((call) => call.providerExecuted)) {
      await this.#run.tool(toolName, this.#effect(toolName), () => undefined);
    }
    this.#run.responded({
      text: content.map((part) => (part.type === "text" ? part.text : "")).join(""),
      calls: calls.length,
      stop: STOPS[finishReason] ?? (own.length > 0 ? "tool_use" : "stop"),
      usage: { input_tokens: usage.inputTokens ?? 0, output_tokens: usage.outputTokens ?? 0 },
    });
    if (own.length > 0) await this.#save(unanswered(own));
  }

  async #save(...provisional: ModelMessage[]): Promise<void> {
    if (await this.#run.stands()) await this.#transcript.save(...provisional);
  }

  async #stepEnded({ content, response }: StepResult<ToolSet>): Promise<void> {
    const results = content.filter((part) => part.type === "tool-result" || part.type === "tool-error");
    const answered = new Set(results.map(({ toolCallId }) => toolCallId));
    const own = content.filter((part) => part.type === "tool-call").filter((call) => !call.providerExecuted);
    const whole = own.every(({ toolCallId }) => answered.has(toolCallId));
    this.#transcript.messages.push(...(whole ? response.messages : [unanswered(own)]));
    this.#recorded = this.#save();
    await this.#recorded;
  }
}

/** Providers refuse a call that has no result, so the transcript has such calls in words. */
function unanswered(calls: { toolName: string; input: unknown }[]): ModelMessage {
  const listed = calls.map(({ toolName, input }) => `${toolName}(${JSON.stringify(input)})`).join(", ");
  return said(`[You made these calls, and their results are not known: ${listed}]`);
}

function said(text: string): ModelMessage {
  return { role: "user", content: text };
}

/** A tool may yield results as it goes. The last is the one that the model sees. */
async function lastValue(result: unknown): Promise<unknown> {
  if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}
