"""The adapter for LangChain's `create_agent`. It needs the extra `langchain`."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from . import _adapter
from .errors import Stopped
from .run import Agent, Run
from .wire import Stop, Usage

STOPS: dict[str, Stop] = {"length": "length", "max_tokens": "length", "content_filter": "refusal", "refusal": "refusal"}
INTERRUPTED = "This call was interrupted. Nobody knows whether it took effect."


@dataclass
class _Attempt:
    run: Run
    responses: _adapter.Responses


# None where the middleware must keep out: outside a bot, and in an agent that a tool calls.
_current: ContextVar[_Attempt | None] = ContextVar("turnkeeper_langchain", default=None)


def adapt(
    graph: CompiledStateGraph[Any, Any, Any, Any],
    *,
    config: Callable[[Run], RunnableConfig] | None = None,
    context: Callable[[Run], Any] | None = None,
    reply: Callable[[dict[str, Any]], str] | None = None,
    stream: bool | None = None,
) -> Agent:
    """Returns the agent for a `Bot`, from one that `create_agent` made with a `TurnkeeperMiddleware`.

    A session is a thread of the agent's checkpointer; without one each message starts afresh. `reply` turns the last
    state into the answer. `stream` is on unless another middleware may change the model's output.
    """
    if f"{TurnkeeperMiddleware.__name__}.before_model" not in graph.nodes:
        raise ValueError("make the agent with create_agent(..., middleware=[TurnkeeperMiddleware()])")
    if stream is None:
        stream = reply is None and not any(node.endswith((".after_model", ".after_agent")) for node in graph.nodes)

    async def attempt(run: Run) -> None:
        agent = graph
        if not graph.checkpointer:
            agent = graph.copy({"checkpointer": run.memory.setdefault("checkpointer", InMemorySaver())})
        settings = config(run) if config else RunnableConfig()
        settings = settings | {"configurable": {"thread_id": run.message.session, **settings.get("configurable", {})}}
        messages = await _opening(run, agent, settings)
        responses = _adapter.Responses(run)
        _current.set(_Attempt(run, responses))
        state: dict[str, Any] = {}
        with _adapter.classified_errors():
            # Each step is saved before the next, so a worker that takes over knows of every call that may have run.
            async for step in agent.astream(
                {"messages": messages},
                settings,
                context=context(run) if context else None,
                stream_mode=["values", "messages"] if stream and run.streams else ["values"],
                durability="sync",
            ):
                mode, data = step
                if isinstance(data, dict):
                    state = data
                elif mode == "messages":
                    _show(run, *data)
        if "__interrupt__" in state:
            raise NotImplementedError("the adapter cannot answer an interrupt; ask for approval within the tool")
        if not run.attempt.stopped:
            await responses.close(reply(state) if reply else _answer(state))

    return attempt


class TurnkeeperMiddleware(AgentMiddleware[Any, Any]):
    """Supplies the message tool and reports each call. Put it first. `reads` names the tools that change nothing."""

    def __init__(self, *, reads: Collection[str] = ()) -> None:
        super().__init__()
        self._reads = reads
        self.tools = [
            StructuredTool(
                name=_adapter.MESSAGE_TOOL,
                description=_adapter.MESSAGE_DESCRIPTION,
                args_schema=_adapter.MESSAGE_PARAMETERS,
                coroutine=_outside_a_bot,
            )
        ]

    @hook_config(can_jump_to=["end"])
    async def abefore_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        if (attempt := _current.get()) is None:
            return None
        run = attempt.run
        if not await run.may_go_on() or (not run.tools and run.attempt.response):
            return {"jump_to": "end"}
        steers = [HumanMessage(steer.text or "", id=_message_id(steer.id)) for steer in run.inputs()]
        return {"messages": steers} if steers else None

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        if (attempt := _current.get()) is None:
            others = [tool for tool in request.tools if tool not in self.tools]
            return await handler(request.override(tools=others))
        if not await attempt.responses.next():
            raise Stopped
        request = request.override(messages=_mended(request.messages))
        response = await handler(request if attempt.run.tools else request.override(tools=[], tool_choice=None))
        # A structured output is a call that comes with its result.
        answered = {message.tool_call_id for message in response.result if isinstance(message, ToolMessage)}
        message = next(message for message in response.result if isinstance(message, AIMessage))
        calls = sum(call["id"] not in answered for call in message.tool_calls)
        reason = message.response_metadata.get("finish_reason") or message.response_metadata.get("stop_reason")
        attempt.responses.ended(message.text, calls, STOPS.get(str(reason).lower()), _usage(message))
        return response

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolMessage | Command[Any]]]
    ) -> ToolMessage | Command[Any]:
        if (attempt := _current.get()) is None:
            return await handler(request)
        run, name, id = attempt.run, request.tool_call["name"], request.tool_call["id"]
        if not run.tools:
            (await run.start_tool(name, "read")).finish("declined")
            return ToolMessage("Not run: you have no tools now.", tool_call_id=id, name=name, status="error")
        if name == _adapter.MESSAGE_TOOL:
            told = await _adapter.call_message_tool(run, request.tool_call["args"])
            return ToolMessage(told, tool_call_id=id, name=name)
        outer = _current.set(None)
        try:
            async with run.tool(name, "read" if name in self._reads else "write", id=id) as call:
                result = await handler(request)
                if isinstance(result, ToolMessage) and result.status == "error":
                    call.returned("error")
                return result
        finally:
            _current.reset(outer)


async def _opening(run: Run, agent: CompiledStateGraph[Any, Any, Any, Any], config: RunnableConfig) -> list[AnyMessage]:
    """Returns what to add to the transcript before the attempt."""
    id, saved = _message_id(run.message.id), False
    if run.instruction:
        messages = (await agent.aget_state(config)).values.get("messages", [])
        # A summary may have taken the message's place.
        saved = any(message.id == id for message in messages) or (bool(messages) and run.message.text is None)
    question = _adapter.require_input(run, saved)
    opening: list[AnyMessage] = [] if question is None else [HumanMessage(question, id=id)]
    return [*opening, HumanMessage(run.instruction)] if run.instruction else opening


def _mended(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Providers refuse what a Stop, a crash or an empty response leaves: a call with no result, or no content."""
    mended: list[AnyMessage] = []
    unanswered: dict[str | None, str] = {}

    def answer_the_rest() -> None:
        mended.extend(ToolMessage(INTERRUPTED, tool_call_id=id, name=name) for id, name in unanswered.items())
        unanswered.clear()

    for message in messages:
        if isinstance(message, ToolMessage):
            unanswered.pop(message.tool_call_id, None)
        else:
            answer_the_rest()
        if isinstance(message, AIMessage):
            if not message.content and not message.tool_calls:
                continue
            unanswered.update((call["id"], call["name"]) for call in message.tool_calls)
        mended.append(message)
    answer_the_rest()
    return mended


def _show(run: Run, chunk: Any, metadata: Any) -> None:
    """Streams the agent's own model, and not one that a tool or a summary calls."""
    own = metadata.get("langgraph_node") == "model" and "|" not in metadata.get("langgraph_checkpoint_ns", "")
    if own and isinstance(chunk, AIMessage):
        run.stream(chunk.text)


def _answer(state: dict[str, Any]) -> str:
    last = state["messages"][-1]
    if isinstance(last, ToolMessage) and state.get("structured_response") is not None:
        raise TypeError("the agent's output is structured: give adapt a reply that turns it into text")
    returned_directly = isinstance(last, ToolMessage) and last.status != "error" and last.name != _adapter.MESSAGE_TOOL
    return str(last.text) if isinstance(last, AIMessage) or returned_directly else ""


def _usage(message: AIMessage) -> Usage | None:
    used = message.usage_metadata
    return {"input_tokens": used["input_tokens"], "output_tokens": used["output_tokens"]} if used else None


def _message_id(id: str) -> str:
    return f"turnkeeper:{id}"


async def _outside_a_bot(**_: object) -> str:
    return "Not sent: there is no chat."
