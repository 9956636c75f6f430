"""One attempt, as a bot's agent sees it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from ._draft import Draft
from ._state import TurnState
from .attempt import Attempt, Call
from .chat import Message
from .silence import visible
from .text import fit
from .turn import Sent
from .wire import Effect, Stop, Usage

Agent = Callable[["Run"], Awaitable[object]]
"""Runs one attempt. An error fails it, for now if it is `Retryable` and otherwise for good."""

_current: ContextVar["Run"] = ContextVar("turnkeeper_run")


def current_run() -> "Run":
    """Returns the run that the calling tool is part of."""
    try:
        return _current.get()
    except LookupError:
        raise RuntimeError("current_run works only inside an agent that a Bot is running") from None


class Run:
    """Call `next` before each model call and `responded` after it, then `tool` or `send` for each of its calls."""

    def __init__(self, state: TurnState, attempt: Attempt, instruction: str | None, edit_every: float) -> None:
        self.message = state.message
        self.purpose = attempt.purpose
        self.mode = state.mode
        self.instruction = instruction
        """What to tell the model, on every attempt but the first."""
        self.tools = attempt.purpose != "finalizer"
        self.attempt = attempt
        self.memory: dict[str, Any] = state.memory
        """Kept between this worker's attempts of the turn."""
        self._answers_by_text = state.mode == "automatic" or not self.tools
        # On an optional turn the last word may be the token, which silences all before it.
        owed = not state.message.optional and attempt.purpose != "follow_up"
        self.streams = owed and self._answers_by_text and state.channel.has_drafts
        """Whether `stream` shows the user anything."""
        self._state, self._owed = state, owed
        self._draft = Draft(attempt, state.channel, edit_every)
        self._sends: set[asyncio.Task[Sent]] = set()
        self._calls: dict[str, Call] = {}
        self._closing = ""
        self._worked = state.finished_alone = False
        if attempt.purpose == "follow_up":
            state.answered = False

    @property
    def steered(self) -> bool:
        """Whether `inputs` has any to give."""
        return self.tools and bool(self._state.steers)

    def inputs(self) -> list[Message]:
        """Takes the steers that have come, to show to the model. Call it between `may_go_on` and `next`."""
        if not self.steered or self.attempt.stopped:
            return []
        taken = list(self._state.steers.values())
        self._state.steers.clear()
        self._state.told.clear()
        self._state.answered = False
        for steer in taken:
            self.attempt.turn.report("input.consumed", input=steer.id)
        return taken

    async def may_go_on(self) -> bool:
        """Says whether the model is still needed. It is not once the reply is out."""
        state = self._state
        if await self.attempt.may_go_on() and self.attempt.response and state.answered and state.turn.down:
            self.attempt.stop("release")
        return not self.attempt.stopped

    async def next(self) -> bool:
        """Says whether to call the model, and if so reports that a response has started."""
        if not await self.may_go_on() or not await self.attempt.next():
            return False
        self._closing, self._worked = "", False
        self._draft.start_over()
        return True

    def stream(self, delta: str) -> None:
        """Adds answer text to the draft. Each response starts the draft's text afresh."""
        self.attempt.activity()
        if delta and self.streams and not self.attempt.stopped:
            self._draft.add(delta)

    def responded(
        self, text: str = "", *, calls: int = 0, stop: Stop | None = None, usage: Usage | None = None
    ) -> None:
        """Reports the end of a response. `text` is answer text, never reasoning. `calls` counts tools and sends."""
        self._closing = text if not calls and stop in (None, "stop", "length", "refusal") else ""
        self.attempt.responded(text, calls=calls, stop=stop, usage=usage)

    async def start_tool(self, name: str, effect: Effect = "write", *, id: str | None = None) -> Call:
        """As on an attempt. With `id`, the framework's own, the tool can name its call to `background`."""
        call = await self.attempt.start_tool(name, effect)
        if effect != "housekeeping":
            # A final beside work was written without its result, so it may not be the last word.
            self._worked, self._state.answered = True, False
        if id:
            self._calls[id] = call
        return call

    @asynccontextmanager
    async def tool(self, name: str, effect: Effect = "write", *, id: str | None = None) -> AsyncIterator[Call]:
        """Reports a call around the block. It raises `Stopped` in place of a call that must not be made."""
        with await self.start_tool(name, effect, id=id) as call:
            yield call

    def background(self, call_id: str, *, detached: bool = False) -> Call:
        """Says that a tool's work outlives its call. Call `finish` on the result when it ends, to wake the model."""
        call = self._calls[call_id]
        call.background(detached=detached)
        self._state.has_background = True
        return call

    async def send(self, text: str, final: bool | None = None) -> Sent:
        """The message tool. It cuts a long text, and a final takes over the draft."""
        # A post that is under way is left to finish when the attempt is cancelled, so that its result is known.
        task = asyncio.create_task(self._send(visible(text), final))
        self._sends.add(task)
        task.add_done_callback(self._sends.discard)
        return await asyncio.shield(task)

    async def _send(self, text: str, final: bool | None) -> Sent:
        async with self._state.sending:
            if self.attempt.cancelled:
                return Sent("suppressed")
            if not text or (self._state.turn.down and self._state.has_told(text)):
                # The response announced a call, and one that is never reported would count as a write.
                (await self.attempt.start_tool("message", "housekeeping")).finish()
                return Sent("suppressed")
            sent = await self._put(text, replace=final is True, final=final, attempt=self.attempt)
            self._state.answered &= not self._worked
            return sent

    async def _put(self, text: str, *, replace: bool, **how: Any) -> Sent:
        sent = await self._state.send(text, replaces=await self._draft.hold() if replace else None, **how)
        if sent.replaced:
            self._draft.forget()
        return sent

    async def _execute(self, agent: Agent, notice: str) -> bool:
        """Runs the agent and ends the attempt. It says whether the service heard, and so will decide what follows."""

        async def work() -> None:
            _current.set(self)
            await agent(self)

        client, session = self.attempt.turn.client, self.message.session
        task = asyncio.create_task(work())
        self.attempt.on_stop = task.cancel
        if self.attempt.stopped:
            task.cancel()
        try:
            await asyncio.wait([task])
            error = asyncio.CancelledError() if task.cancelled() else task.exception()
            if isinstance(error, Exception) and not self.attempt.stopped:
                client.report_error(error)
            if self._sends:
                await asyncio.wait(self._sends)
            await self._draft.hold()

            # The bot's own send goes into the log before the attempt's end, so that no deliver is ever issued for it.
            # A text that is too long for the log goes the same way, since a deliver would have only its start.
            if not await client.catch_up(session) or fit(self._closing) != self._closing:
                await self._finish_alone(error, notice)
            self.attempt.end(error)
            if await client.catch_up(session):
                return True
            await self._finish_alone(error, notice)
            return False
        finally:
            # Only a worker that is shut down gets here with work left. It reports no end, so that another takes over.
            for unfinished in (task, *self._sends):
                unfinished.cancel()
            self._draft.abandon()
            client.watch(self.attempt.id, None)

    async def _finish_alone(self, error: BaseException | None, notice: str) -> None:
        """Does what the service would ask for, once."""
        state = self._state
        closing = visible(self._closing, optional=not self._owed) if self._answers_by_text else ""
        failed = error is not None and self._owed and not self.attempt.stopped
        if state.finished_alone or (self.attempt.cancelled and not state.turn.cancelled):
            return
        state.finished_alone = True
        async with state.sending:
            if not (state.answered or state.turn.cancelled):
                if closing and not state.has_told(closing):
                    # If the answer cannot be put out, the draft is all that the user has.
                    if (await self._put(closing, replace=True, final=True)).error:
                        return
                elif failed:
                    await self._put(notice, replace=True, kind="notice")
            try:
                await self._draft.retract()
            except Exception as refusal:
                state.turn.client.report_error(refusal)
