"""The adapter for the OpenAI Agents SDK. It needs the extra `openai-agents`."""

import asyncio
import contextlib
import dataclasses
import json
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from typing import Any

import agents
from agents.tool_context import ToolContext

from . import _adapter
from .attempt import Call
from .errors import Stopped
from .run import Agent, Run

# The items of a response that the SDK runs here, each with a call of our hooks.
LOCAL_CALLS = ("function_call", "computer_call", "local_shell_call", "apply_patch_call")
# The hooks hear of a tool's failure only as the text that the model will get.
TOOL_FAILURES = ("An error occurred while running the tool", "An error occurred while parsing tool arguments")


def adapt(
    agent: agents.Agent[Any],
    *,
    session: Callable[[str], agents.Session] | None = None,
    reads: Collection[str] = (),
    context: Callable[[Run], Any] | None = None,
    reply: Callable[[Any], str] | None = None,
    hooks: agents.RunHooks[Any] | None = None,
    run_config: agents.RunConfig | None = None,
    max_turns: int = 10,
    stream: bool | None = None,
) -> Agent:
    """Returns the agent for a `Bot`. Yours is not changed: a copy gets the message tool.

    `session` gives a conversation's transcript; without it each message starts afresh. `reads` names the tools that
    change nothing. `reply` turns a structured output into text. `stream` is on unless the output is guarded or
    structured. The rest goes to `Runner.run`.
    """
    if any(tool.name == _adapter.MESSAGE_TOOL for tool in agent.tools):
        raise ValueError(f'the adapter supplies the tool "{_adapter.MESSAGE_TOOL}": remove or rename yours')
    if stream is None:
        stream = _may_stream(agent, set()) and not (reply or (run_config and run_config.output_guardrails))

    async def attempt(run: Run) -> None:
        transcript = session(run.message.session) if session else run.memory.setdefault("transcript", _Transcript())
        reporter = _Reporter(run, reads, hooks or agents.RunHooks())
        options = {"context": context(run) if context else None, "run_config": run_config, "max_turns": max_turns}
        options |= {"session": transcript, "hooks": reporter}
        news = await _opening(run, transcript)
        current = _with_message_tool(agent, run) if run.tools else _without_tools(agent)
        with _adapter.classified_errors(), contextlib.suppress(Stopped):
            while True:
                # Saved before the model is called, so that a worker that takes over finds it.
                await transcript.add_items([{"role": "user", "content": text} for text in news])
                try:
                    result = await _run(current, run, options, stream and run.streams)
                    break
                except _Steered as steered:
                    current, news = steered.agent, [steer.text or "" for steer in run.inputs()]
            if result.interruptions:
                raise NotImplementedError("the adapter cannot ask for a tool's approval; ask within the tool")
            await reporter.responses.close(reply(result.final_output) if reply else _text(result.final_output))

    return attempt


async def _opening(run: Run, transcript: agents.Session) -> list[str]:
    """Returns what to add to the transcript before the attempt."""
    if run.instruction is None:
        return [_adapter.require_input(run, in_transcript=False) or ""]
    items: list[Any] = await transcript.get_items()
    said = [item.get("content") for item in items if item.get("role") == "user"]
    question = _adapter.require_input(run, bool(said) if run.message.text is None else run.message.text in said)
    return [question, run.instruction] if question else [run.instruction]


async def _run(
    agent: agents.Agent[Any], run: Run, options: dict[str, Any], stream: bool
) -> agents.RunResult | agents.RunResultStreaming:
    if not stream:
        return await agents.Runner.run(agent, [], **options)
    result = agents.Runner.run_streamed(agent, [], **options)
    try:
        async for event in result.stream_events():
            if event.type == "raw_response_event":
                run.stream(event.data.delta if event.data.type == "response.output_text.delta" else "")
    except asyncio.CancelledError:
        result.cancel()
        raise
    return result


class _Steered(Exception):
    """Leaves the SDK's loop, which has no way to take a message, so that it can be entered again with one."""

    def __init__(self, agent: agents.Agent[Any]) -> None:
        self.agent = agent


class _Reporter(agents.RunHooks[Any]):
    """Reports the run, and passes each call on to the user's own hooks."""

    def __init__(self, run: Run, reads: Collection[str], theirs: agents.RunHooks[Any]) -> None:
        self.responses = _adapter.Responses(run)
        self._run, self._reads, self._theirs = run, reads, theirs
        self._open: defaultdict[str, deque[Call]] = defaultdict(deque)

    async def on_agent_start(self, context: Any, agent: Any) -> None:
        await self._theirs.on_agent_start(context, agent)

    async def on_agent_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._theirs.on_agent_end(context, agent, output)

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: str | None, input_items: Any) -> None:
        if await self._run.may_go_on() and self._run.steered:
            raise _Steered(agent)
        if not await self.responses.next():
            raise Stopped
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: agents.ModelResponse) -> None:
        calls = sum(item.type in LOCAL_CALLS or _is_local_shell(item, response) for item in response.output)
        messages = [item for item in response.output if item.type == "message"]
        parts = [part for message in messages for part in message.content]
        text = "".join(part.text for part in parts if part.type == "output_text")
        self.responses.ended(
            text,
            calls,
            "refusal" if any(part.type == "refusal" for part in parts) else None,
            {"input_tokens": response.usage.input_tokens, "output_tokens": response.usage.output_tokens},
        )
        await self._theirs.on_llm_end(context, agent, response)

    async def on_handoff(self, context: Any, from_agent: Any, to_agent: Any) -> None:
        (await self._run.start_tool(f"handoff to {to_agent.name}", "read")).finish()
        await self._theirs.on_handoff(context, from_agent, to_agent)

    async def on_tool_start(self, context: Any, agent: Any, tool: agents.Tool) -> None:
        if tool.name != _adapter.MESSAGE_TOOL:
            key = getattr(context, "tool_call_id", tool.name)
            call = await self._run.start_tool(tool.name, "read" if tool.name in self._reads else "write", id=key)
            self._open[key].append(call)
        await self._theirs.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Any, tool: agents.Tool, result: object) -> None:
        if calls := self._open.get(getattr(context, "tool_call_id", tool.name)):
            calls.popleft().returned("error" if isinstance(result, str) and result.startswith(TOOL_FAILURES) else "ok")
        await self._theirs.on_tool_end(context, agent, tool, str(result))


def _is_local_shell(item: Any, response: agents.ModelResponse) -> bool:
    """A shell that the provider hosts answers within the response."""
    return bool(item.type == "shell_call") and all(other.type != "shell_call_output" for other in response.output)


def _with_message_tool(agent: agents.Agent[Any], run: Run) -> agents.Agent[Any]:
    """Returns a copy with the tool. Those that it hands off to get theirs when it does, as handoffs may form a ring."""

    async def invoke(_: ToolContext[Any], arguments: str) -> str:
        try:
            given = json.loads(arguments)
        except ValueError:
            given = None
        return await _adapter.call_message_tool(run, given)

    def equipped(target: Any) -> agents.Handoff[Any, Any]:
        handoff = target if isinstance(target, agents.Handoff) else agents.handoff(target)

        async def hand_off(context: Any, arguments: str) -> Any:
            return _with_message_tool(await handoff.on_invoke_handoff(context, arguments), run)

        return dataclasses.replace(handoff, on_invoke_handoff=hand_off)

    tool = agents.FunctionTool(_adapter.MESSAGE_TOOL, _adapter.MESSAGE_DESCRIPTION, _adapter.MESSAGE_PARAMETERS, invoke)
    return agent.clone(tools=[*agent.tools, tool], handoffs=[equipped(target) for target in agent.handoffs])


def _without_tools(agent: agents.Agent[Any]) -> agents.Agent[Any]:
    settings = dataclasses.replace(agent.model_settings, tool_choice=None, parallel_tool_calls=None)
    return agent.clone(tools=[], handoffs=[], mcp_servers=[], model_settings=settings)


def _may_stream(agent: Any, seen: set[int]) -> bool:
    """A draft would show text that a guardrail has not passed, or raw JSON. A `Handoff` hides whether it would."""
    if id(agent) in seen:
        return True
    seen.add(id(agent))
    if not isinstance(agent, agents.Agent) or agent.output_guardrails or agent.input_guardrails:
        return False
    return agent.output_type in (None, str) and all(_may_stream(target, seen) for target in agent.handoffs)


def _text(output: object) -> str:
    if output is None or isinstance(output, str):
        return output or ""
    raise TypeError(f"the agent's output is a {type(output).__name__}: give adapt a reply that turns it into text")


class _Transcript:
    """The session of one turn, for an agent that has none."""

    session_id = "turn"
    session_settings = None

    def __init__(self) -> None:
        self._items: list[agents.TResponseInputItem] = []

    async def get_items(self, limit: int | None = None) -> list[agents.TResponseInputItem]:
        return self._items[-limit:] if limit else list(self._items)

    async def add_items(self, items: list[agents.TResponseInputItem]) -> None:
        self._items += items

    async def pop_item(self) -> agents.TResponseInputItem | None:
        return self._items.pop() if self._items else None

    async def clear_session(self) -> None:
        self._items.clear()
