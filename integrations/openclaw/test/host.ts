import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import type { AgentEvent, Api, Hooks, Reply, Row } from "../src/host.ts";
import plugin from "../src/index.ts";
import type { Settings } from "../src/settings.ts";

let sessions = 0;

/** A stand-in for the gateway that loads the whole plugin, and gives it the signals of one group's session. */
export class Host implements AsyncDisposable {
  readonly session = `session-${++sessions}`;
  readonly hooks: Partial<Hooks> = {};
  readonly logged: string[] = [];
  /** What the plugin itself has posted. */
  readonly posted: string[] = [];
  runId = "";

  readonly #source = { sessionId: this.session, sessionKey: "agent:main:telegram:group:-1", senderId: "42" };
  readonly #dir = mkdtempSync(join(tmpdir(), "turnkeeper-agent-"));
  #onEvent: (event: AgentEvent) => void = () => undefined;
  #onRow: (update: { message?: Row }) => void = () => undefined;
  #stop = () => Promise.resolve();
  #ids = 0;

  constructor(settings: Partial<Settings>, allowConversationAccess = true) {
    const log = (line: string) => void this.logged.push(line);
    const sendText = ({ text }: { text: string }) => Promise.resolve({ messageId: `own-${this.posted.push(text)}` });
    const api: Api = {
      pluginConfig: { claimTimeoutMs: 60_000, ...settings },
      logger: { info: log, warn: log },
      on: (hook, handler) => void (this.hooks[hook] = handler),
      registerProvider: () => undefined,
      registerService: (service) => {
        service.start();
        this.#stop = () => service.stop();
      },
      runtime: {
        config: { current: () => ({ plugins: { entries: { turnkeeper: { hooks: { allowConversationAccess } } } } }) },
        agent: { resolveAgentDir: () => this.#dir },
        events: {
          onAgentEvent: (listener) => ((this.#onEvent = listener), () => undefined),
          onSessionTranscriptUpdate: (listener) => ((this.#onRow = listener), () => undefined),
        },
        subagent: { run: () => Promise.resolve() },
        channel: { outbound: { loadAdapter: () => Promise.resolve({ sendText }) } },
      },
    };
    plugin.register(api);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
    rmSync(this.#dir, { recursive: true });
  }

  async stop(): Promise<void> {
    await this.#stop();
    this.#stop = () => Promise.resolve();
  }

  /** Starts a run for a message that mentions the bot. */
  begin({ runId = "run", toolOnly = false, builtIn = true, context = {} } = {}): this {
    const messageId = String(++this.#ids);
    const run = { ...this.#source, runId: (this.runId = runId), trigger: "user", ...context };
    const info = JSON.stringify({ chat_id: "telegram:-1", message_id: messageId, was_mentioned: true });
    const delivery = toolOnly ? "Delivery: Final assistant text is not automatically delivered in this run." : "";
    this.hooks.message_received?.({ messageId }, { ...run, channelId: "telegram", conversationId: "telegram:-1" });
    this.hooks.llm_input?.(
      { prompt: `Conversation info: ⟦openclaw:ctx⟧\n\`\`\`json\n${info}\n\`\`\`\n${delivery}` },
      run,
    );
    this.lifecycle("start");
    if (builtIn) this.hooks.model_call_started?.({}, run);
    return this;
  }

  lifecycle(phase: string, data: AgentEvent["data"] = {}): void {
    this.#onEvent({ runId: this.runId, stream: "lifecycle", data: { phase, ...data } });
  }

  row(row: Row): void {
    this.#onRow({ message: { role: "assistant", __openclaw: { runId: this.runId }, ...row } });
  }

  /** The model stops with a text, which may be empty. */
  says(content: string): void {
    this.row({ stopReason: "stop", content });
    this.lifecycle("finishing");
  }

  /** The model makes one call. It gives what the plugin changed about it. */
  async calls(name: string, args: Record<string, unknown>, isError = false) {
    const [runId, toolCallId] = [this.runId, `call-${++this.#ids}`];
    const tool = (data: AgentEvent["data"]) =>
      this.#onEvent({ runId, stream: "tool", data: { name, toolCallId, ...data } });
    this.row({ stopReason: "toolUse", content: [{ type: "toolCall" }] });
    tool({ phase: "start", args });
    const change =
      name === "message" ? await this.hooks.before_tool_call?.({ runId, toolCallId, params: args }) : undefined;
    tool({ phase: "result", isError, result: { details: isError ? {} : { messageId: toolCallId } } });
    return change;
  }

  /** OpenClaw posts a payload unless the plugin cancels it. It says whether the payload went out. */
  async post(payload: Reply["payload"], kind: Reply["kind"] = "final"): Promise<boolean> {
    if (await this.hooks.reply_payload_sending?.({ runId: this.runId, kind, payload })) return false;
    this.sent(payload.text ?? "");
    return true;
  }

  sent(content: string): void {
    this.hooks.message_sent?.({
      ...this.#source,
      to: "telegram:-1",
      content,
      success: true,
      messageId: `post-${++this.#ids}`,
    });
  }
}
