// The parts of OpenClaw's plugin interface that this plugin uses. They are declared here because the package that
// has the full types is most of a gigabyte; the gateway test holds them to the real thing.

export interface Api {
  pluginConfig?: unknown;
  logger: Logger;
  on<H extends keyof Hooks>(hook: H, handler: Hooks[H], options?: { matcher: string[] }): void;
  registerService(service: { id: string; start(): void; stop(): Promise<void> }): void;
  registerProvider(provider: Provider): void;
  runtime: Runtime;
}

export interface Logger {
  info(message: string): void;
  warn(message: string): void;
}

export interface Runtime {
  config: { current(): Config };
  agent: { resolveAgentDir(config: Config, agentId: string): string };
  events: {
    onAgentEvent(listener: (event: AgentEvent) => void): () => void;
    onSessionTranscriptUpdate(listener: (update: { message?: Row; sessionKey?: string }) => void): () => void;
  };
  subagent: { run(request: RunRequest): Promise<unknown> };
  channel: { outbound: { loadAdapter(channel: string): Promise<Outbound | undefined> } };
}

export interface RunRequest {
  sessionKey: string;
  message: string;
  deliver: boolean;
  disableTools: boolean;
  /** OpenClaw calls it as it admits the run, and gives up if it throws. */
  assertCurrent: () => void;
  /** It becomes the run's id. */
  idempotencyKey: string;
}

export interface Outbound {
  sendText?(request: Omit<Route, "channel"> & { cfg: Config; text: string }): Promise<{ messageId?: string }>;
}

export interface Provider {
  id: string;
  label: string;
  auth: [];
  wrapStreamFn(context: { streamFn?: CallModel }): CallModel | undefined;
}

export type CallModel = (
  model: { api?: string; provider?: string; id?: string },
  context: { tools?: unknown[] },
  options?: { sessionId?: string },
) => unknown;

/** Where an inbound message came from. */
export interface Route {
  channel: string;
  to: string;
  accountId: string | undefined;
  threadId: string | number | undefined;
}

export interface Config {
  messages?: { visibleReplies?: unknown; groupChat?: { visibleReplies?: unknown } };
  plugins?: { entries?: Record<string, { hooks?: { allowConversationAccess?: boolean } } | undefined> };
}

export interface Hooks {
  message_received: (event: Received, context: MessageContext) => void;
  before_model_resolve: (event: { prompt?: string }, context: RunContext) => void;
  llm_input: (event: ModelInput, context: RunContext) => void;
  model_call_started: (event: unknown, context: RunContext) => void;
  before_compaction: (event: unknown, context: RunContext) => void;
  after_compaction: (event: unknown, context: RunContext) => void;
  before_tool_call: (event: ToolCall) => Promise<ToolCallChange | undefined>;
  reply_payload_sending: (event: Reply) => Promise<{ cancel: true } | undefined>;
  message_sent: (event: Sent) => void;
}

export interface Received {
  content?: string;
  messageId?: string;
  threadId?: string | number;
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
  agentId?: string;
  sessionId?: string;
  sessionKey?: string;
  modelId?: string;
  trigger?: string;
  senderId?: string;
  inputProvenance?: { kind?: string };
}

export interface ModelInput {
  prompt?: string;
  historyMessages?: Row[];
}

export type Arguments = Record<string, unknown>;

export interface ToolCall {
  runId?: string;
  toolCallId?: string;
  params: Arguments;
}

export type ToolCallChange = { params: Arguments } | { block: true; blockReason: string };

export interface ToolResult {
  isError?: boolean | undefined;
  details?: Details | undefined;
}

interface Details {
  ok?: unknown;
  status?: unknown;
  messageId?: unknown;
  result?: { messageId?: unknown };
  sourceReplyRoute?: unknown;
  messageDelivery?: {
    status?: string;
    partialDelivery?: boolean;
    primaryPlatformMessageId?: string;
    sourceReplyDelivered?: boolean;
  };
}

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
  runId?: string;
  to?: string;
  content?: string;
  success: boolean;
  messageId?: string;
}

export interface AgentEvent {
  runId: string;
  stream: string;
  data: Lifecycle & ToolEvent & { text?: string; inputTokens?: number; outputTokens?: number };
}

export interface Lifecycle {
  phase?: string;
  stopReason?: string;
  aborted?: boolean;
  yielded?: boolean;
  error?: unknown;
  terminalReply?: { code?: string };
}

export interface ToolEvent {
  name?: string;
  toolCallId?: string;
  args?: Arguments;
  isError?: boolean;
  result?: { details?: Details };
}

/** A message in a transcript. */
export interface Row extends ToolResult {
  role?: string;
  customType?: string;
  model?: string;
  content?: string | Block[];
  stopReason?: string;
  toolCallId?: string;
  idempotencyKey?: string;
  usage?: { input?: number; output?: number; cacheRead?: number; cacheWrite?: number };
  __openclaw?: {
    runId?: string;
    steerTargetRunId?: string;
    mirrorIdentity?: string;
    transport?: { messageId?: string };
  };
}

export interface Block {
  type?: string;
  text?: string;
  textSignature?: string;
  id?: string;
  name?: string;
  arguments?: unknown;
}
