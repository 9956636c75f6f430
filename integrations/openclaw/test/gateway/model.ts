import type { ServerResponse } from "node:http";

/** One answer of the scripted model. With neither text nor a call it is an empty stop. */
export interface Step {
  text?: string;
  /** `exec` stands for the harness's shell. `$CHAT` and `$OTHER` in the arguments are the chat and its neighbour. */
  call?: { name: string; args: Record<string, unknown> };
  /** A step whose call comes next in the same response. */
  also?: Step;
  /** Fails with HTTP 400 and this message. */
  fail?: string;
  /** The model hangs until the test lets the chat go on. */
  hold?: true;
}

interface Tool {
  name?: string;
  function?: { name: string };
  tools?: Tool[];
}

export interface ModelRequest {
  tools?: Tool[];
}

/** Answers as the Chat Completions API does, which is what the built-in harness is set to call. */
export function completion(step: Step, request: ModelRequest, id: string, response: ServerResponse): void {
  const calls = callsOf(step).map((call, index) => {
    // A tool that is not offered is reached through OpenClaw's tool catalog.
    const offered = request.tools?.some((tool) => tool.function?.name === call.name);
    const { name, args } = offered ? call : { name: "tool_call", args: { id: call.name, args: call.args } };
    return { index, id: `call_${id}_${index}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
  });
  const delta = step.call ? { tool_calls: calls } : { content: step.text ?? "" };
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    {
      choices: [{ index: 0, delta: {}, finish_reason: step.call ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: 1000, completion_tokens: 20, total_tokens: 1020 },
    },
  ];
  const lines = chunks.map((chunk) =>
    JSON.stringify({ id, object: "chat.completion.chunk", model: "scripted", ...chunk }),
  );
  stream(response, [...lines, "[DONE]"]);
}

/** Answers as the Responses API does, which is what Codex calls. */
export function responses(step: Step, request: ModelRequest, id: string, response: ServerResponse): void {
  const items: object[] = [];
  if (step.text) {
    const content = [{ type: "output_text", text: step.text }];
    items.push({ type: "message", id: `msg_${id}`, role: "assistant", phase: "final_answer", content });
  }
  for (const [index, call] of callsOf(step).entries()) {
    const shell = { name: "exec_command", args: { cmd: call.args.command, login: false } };
    const { name, args } = call.name === "exec" ? shell : call;
    const namespace = request.tools?.find(({ tools }) => tools?.some((tool) => tool.name === name))?.name;
    items.push({
      type: "function_call",
      call_id: `call_${id}_${index}`,
      name,
      namespace,
      arguments: JSON.stringify(args),
    });
  }
  const usage = { input_tokens: 1000, output_tokens: 20, total_tokens: 1020 };
  const events = [
    { type: "response.created", response: { id } },
    ...items.map((item) => ({ type: "response.output_item.done", item })),
    { type: "response.completed", response: { id, usage } },
  ];
  stream(
    response,
    events.map((event) => JSON.stringify(event)),
  );
}

function callsOf({ call, also }: Step) {
  return [call, also?.call].filter((each) => each !== undefined);
}

function stream(response: ServerResponse, lines: string[]): void {
  response.setHeader("content-type", "text/event-stream");
  response.end(lines.map((line) => `data: ${line}\n\n`).join(""));
}
