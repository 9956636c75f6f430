// The parts of OpenClaw's plugin interface that this plugin uses. They are declared here because the package that
// has the full types is most of a gigabyte; the gateway test holds them to the real thing.

export interface Api {
  pluginConfig?: unknown;
  logger: { warn(message: string): void };
  on<H extends keyof Hooks>(hook: H, handler: Hooks[H]): void;
  registerService(service: { id: string; start(): void; stop(): Promise<void> }): void;
  runtime: Runtime;
}

export interface Runtime {
  config: { current(): Config };
  events: {
    onAgentEvent(listener: (event: AgentEvent) => void): () => void;
    onSessionTranscriptUpdate(listener: (update: { message?: Row }) => void): () => void;
  };
  subagent: {
    run(request: { sessionKey: string; message: string; deliver: boolean; idempotencyKey: string }): Promise<unknown>;
  };
  channel: { outbound: { loadAdapter(channel: string): Promise<Outbound | undefined> } };
}

export interface Outbound {
  sendText?(request: Omit<Route, "channel"> & { cfg: Config; text: string }): Promise<{ messageId?: string }>;
}

/** Where an inbound message came from. */
export interface Route {
  channel: string;
  to: string;
  accountId: string | undefined;
  threadId: string | number | undefined;
}

export interface Config {
  messages?: { visibleReplies?: unknown; groupChat?: { visibleReplies?: unknown } };
  agents?: { defaults?: { silentReply?: { group?: string } } };
  surfaces?: Record<string, { silentReply?: { group?: string } } | undefined>;
}

export interface Hooks {
  message_received: (event: { threadId?: string | number }, context: MessageContext) => void;
  before_model_resolve: (event: { prompt?: string }, context: RunContext) => void;
  llm_input: (event: { prompt?: string; tools?: { name?: string }[] }, context: RunContext) => void;
  before_tool_call: (event: ToolCall) => Promise<ToolCallChange | undefined>;
  reply_payload_sending: (event: Reply) => Promise<{ cancel: true } | undefined>;
  message_sent: (event: Sent) => void;
}

export interface MessageContext {
  sessionKey?: string;
  channelId?: string;
  accountId?: string;
  conversationId?: string;
  senderId?: string;
}

export interface RunContext {
  runId?: string;
  sessionId?: string;
  sessionKey?: string;
  modelId?: string;
  trigger?: string;
  channel?: string;
  senderId?: string;
  inputProvenance?: { kind?: string };
}

export type Arguments = Record<string, unknown>;

export interface ToolCall {
  runId?: string;
  toolCallId?: string;
  toolName: string;
  params: Arguments;
}

export type ToolCallChange = { params: Arguments } | { block: true; blockReason: string };

export interface Reply {
  runId?: string;
  kind: "tool" | "block" | "final";
  payload: {
    text?: string;
    mediaUrl?: string;
    mediaUrls?: string[];
    presentation?: unknown;
    interactive?: unknown;
    isError?: boolean;
    isReasoning?: boolean;
    isCommentary?: boolean;
    isStatusNotice?: boolean;
    isCompactionNotice?: boolean;
    isFallbackNotice?: boolean;
  };
}

export interface Sent {
  sessionKey?: string;
  success: boolean;
  messageId?: string;
}

export interface AgentEvent {
  runId: string;
  stream: string;
  data: Lifecycle & ToolEvent;
}

export interface Lifecycle {
  phase?: string;
  stopReason?: string;
  aborted?: boolean;
  yielded?: boolean;
  error?: unknown;
}

export interface ToolEvent {
  name?: string;
  toolCallId?: string;
  args?: Arguments;
  isError?: boolean;
  result?: {
    details?: {
      ok?: unknown;
      status?: unknown;
      sourceReplyRoute?: unknown;
      messageDelivery?: { status?: string; partialDelivery?: boolean; primaryPlatformMessageId?: string };
    };
  };
}

/** A message in a transcript. */
export interface Row {
  role?: string;
  model?: string;
  content?: string | { type?: string; text?: string; textSignature?: string }[];
  stopReason?: string;
  idempotencyKey?: string;
  usage?: { input?: number; output?: number; cacheRead?: number; cacheWrite?: number };
  __openclaw?: { runId?: string; steerTargetRunId?: string };
}
