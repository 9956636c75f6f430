import {
  createSdkMcpServer,
  query,
  tool,
  type Options,
  type SDKResultMessage,
  type SDKUserMessage,
} from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";

import { MESSAGE_TOOL, SEND_RESULTS } from "../bot/prompts.ts";
import type { Agent, Run } from "../bot/run.ts";
import { memoryStore, type Store } from "../store.ts";
import type { Effect } from "../wire.ts";
import { ClaudeLoop } from "./claude-loop.ts";

export interface ClaudeAgentOptions {
  /** What each tool does, by its full name. One that is neither named nor a built-in reader counts as a `write`. */
  effects?: Record<string, Effect> | undefined;
  /** Where the SDK's session id for each chat is kept. The default is memory, which a restart loses. */
  store?: Store | undefined;
  /** False to offer no message tool. */
  messageTool?: boolean | undefined;
}

/** What is kept of a chat: the SDK's session, and the latest input, for a retry. */
interface Saved {
  sessionId?: string;
  turn?: string;
  text?: string | undefined;
}

const SERVER = "chat";
const MESSAGE = `mcp__${SERVER}__${MESSAGE_TOOL.name}`;
/** How long the SDK has, after an interrupt, to save its session and exit. */
const INTERRUPT_LIMIT_MS = 3000;

const BUILT_IN: Record<string, Effect> = {
  Read: "read",
  Glob: "read",
  Grep: "read",
  WebFetch: "read",
  WebSearch: "read",
  TodoWrite: "housekeeping",
  ToolSearch: "housekeeping",
};

/**
 * Makes a bot's agent from the options that you would give to the Claude Agent SDK's `query`. Each attempt is one
 * query, which resumes the chat's session. Give a function if the options differ by chat, or hold an in-process MCP
 * server, which can serve only one query at a time.
 */
export function claudeAgent(
  given: Options | ((run: Run) => Options | Promise<Options>),
  options: ClaudeAgentOptions = {},
): Agent {
  const { store = memoryStore(), messageTool = true } = options;
  const effects = new Map(Object.entries({ ...BUILT_IN, ...options.effects }));
  return async (run) => {
    const { session, id } = run.message;
    const saved = JSON.parse((await store.get(session)) ?? "{}") as Saved;
    const text = run.message.text ?? (saved.turn === id ? saved.text : undefined);
    if (text === undefined && !run.instruction) throw new Error("the turn's message is not in this worker's store");
    const save = async (sessionId = saved.sessionId) => {
      await store.set(session, JSON.stringify({ sessionId, turn: id, text }));
    };
    await save();
    const steers = await run.inputs();
    if (!(await run.next())) return;

    const ask = async (resume: string | undefined) => {
      const said = resume ? [run.instruction ?? text] : [text, run.instruction];
      const own = typeof given === "function" ? await given(run) : given;
      const loop = new ClaudeLoop(run, { effects, messageTool: MESSAGE, onSession: save });
      const prompt = [...said, ...steers].filter(Boolean).join("\n\n");
      return converse(run, loop, prompt, { ...attached(own, run, loop, messageTool), ...(resume && { resume }) });
    };
    let failure = await ask(saved.sessionId);
    // The SDK deletes old sessions, and another machine may never have had this one. It has no code for that.
    if (failure?.message.includes("No conversation found") && text !== undefined) failure = await ask(undefined);
    if (failure) throw failure;
  };
}

/** Adds the attempt's part to the user's options. */
function attached(own: Options, run: Run, loop: ClaudeLoop, messageTool: boolean): Options {
  const options: Options = {
    ...own,
    includePartialMessages: true,
    hooks: loop.hooks(own.hooks),
    // The SDK's process ends with the attempt, and would take its background work with it.
    env: { ...(own.env ?? process.env), CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" },
  };
  if (!run.tools) return { ...options, tools: [], mcpServers: {}, strictMcpConfig: true };
  if (!messageTool) return options;
  if (own.mcpServers?.[SERVER]) throw new TypeError(`rename the MCP server ${SERVER}, or set messageTool to false`);
  const message = tool(
    MESSAGE_TOOL.name,
    MESSAGE_TOOL.description,
    { text: z.string().describe(MESSAGE_TOOL.text), final: z.boolean().optional().describe(MESSAGE_TOOL.final) },
    async ({ text, final }) => ({ content: [{ type: "text", text: SEND_RESULTS[await run.send(text, final)] }] }),
  );
  return {
    ...options,
    mcpServers: {
      ...own.mcpServers,
      [SERVER]: createSdkMcpServer({ name: SERVER, tools: [message], alwaysLoad: true }),
    },
    allowedTools: [...(own.allowedTools ?? []), MESSAGE],
  };
}

/** Runs one query to its result, and gives the error that the result holds, if any. */
async function converse(run: Run, loop: ClaudeLoop, prompt: string, options: Options): Promise<Error | undefined> {
  const finished = Promise.withResolvers<undefined>();
  // Only a query whose input stays open can be interrupted.
  async function* input(): AsyncGenerator<SDKUserMessage> {
    yield { type: "user", message: { role: "user", content: prompt }, parent_tool_use_id: null };
    await finished.promise;
  }
  run.signal.throwIfAborted();
  const conversation = query({ prompt: input(), options });
  let deadline: NodeJS.Timeout | undefined;
  const interrupt = () => {
    conversation.interrupt().catch(() => undefined);
    deadline = setTimeout(() => conversation.close(), INTERRUPT_LIMIT_MS);
  };
  const over = AbortSignal.any([run.signal, loop.over]);
  over.addEventListener("abort", interrupt, { once: true });

  let result: SDKResultMessage | undefined;
  try {
    // Reading to the end waits for the process to exit, so the next attempt finds the session saved.
    for await (const message of conversation) {
      await loop.read(message);
      if (message.type !== "result") continue;
      result ??= message;
      over.removeEventListener("abort", interrupt);
      finished.resolve(undefined);
    }
  } catch (error) {
    // After a result that is an error, the SDK throws it again in fewer words.
    if (!result && !over.aborted) throw error;
  } finally {
    over.removeEventListener("abort", interrupt);
    clearTimeout(deadline);
    finished.resolve(undefined);
    conversation.close();
    await loop.end();
  }
  if (over.aborted) return undefined;
  return result ? failureOf(result) : new Error("the Claude Agent SDK ended without a result");
}

function failureOf(result: SDKResultMessage): Error | undefined {
  if (result.subtype !== "success") return new Error(result.errors.join("; ") || result.subtype);
  if (!result.is_error) return undefined;
  // With no status, the API was not reached.
  const status = result.api_error_status;
  return Object.assign(new Error(result.result), status ? { status } : { retryable: true });
}
