"""One run of the model loop."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, Literal, Self

from .errors import Retryable, Stopped
from .text import clip, fit
from .wire import MAX_ID_BYTES, Decision, Effect, Purpose, Stop, Usage

if TYPE_CHECKING:
    from .turn import Turn

ACTIVITY_EVERY = 5.0
MAX_ERROR_BYTES = 4096


class Call:
    """One call of a tool, from its start to its result."""

    def __init__(self, attempt: "Attempt", id: str, name: str) -> None:
        self.id, self.name = id, name
        self._attempt = attempt
        self._in_background = False
        self._finished = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        # A call that is interrupted stays open, since nobody knows its result.
        if error is None or isinstance(error, Exception):
            self.returned("error" if error else "ok")

    def background(self, *, detached: bool = False) -> None:
        """Says that the work outlives the call. When it ends, call `finish`, and the model is woken to report on it."""
        self._in_background = True
        self._report(status="background", detached=detached or None)

    def returned(self, status: Literal["ok", "error"] = "ok") -> None:
        """Reports that the tool has returned. That finishes it, unless its work goes on in the background."""
        if status == "error" or not self._in_background:
            self.finish(status)

    def finish(self, status: Literal["ok", "error", "declined"] = "ok") -> None:
        """Reports the result. The first one stands."""
        if not self._finished:
            self._finished = True
            self._report(status=status)

    def _report(self, **fields: object) -> None:
        self._attempt.report("tool.finished", call=self.id, **fields)


class Attempt:
    """Call `next` before each model call, `responded` after it, `tool` for each tool, and `end` last."""

    def __init__(self, turn: "Turn", purpose: Purpose) -> None:
        self.turn, self.id = turn, str(uuid.uuid4())
        self.purpose: Purpose = purpose
        self.stopped: Literal["release", "cancel"] | None = None
        self.on_stop: Callable[[], object] | None = None
        """Called when the work under way should be interrupted."""
        self.unjudged = False
        """Whether it runs only because its claim got no verdict."""
        self.response: str | None = None
        self._responding = False
        self._responses = self._calls = 0
        self._last_activity = time.monotonic()
        turn.client.watch(self.id, self._obey)

    @property
    def cancelled(self) -> bool:
        return self.stopped == "cancel"

    def stop(self, how: Literal["release", "cancel"]) -> None:
        """Stops the attempt here, as that decision would."""
        if self.stopped in (how, "cancel"):
            return
        self.stopped = how
        # A released loop is left to reach `next`, so that it saves its last results on the way.
        if self.on_stop and (how == "cancel" or self._responding):
            self.on_stop()

    def report(self, type: str, **fields: object) -> None:
        """Queues an event of this attempt."""
        self.turn.report(type, attempt=self.id, **fields)

    async def may_go_on(self) -> bool:
        """Waits, as a claim does, to hear whether the events so far stop the attempt."""
        if not self.stopped:
            await self.turn.client.catch_up(self.turn.session)
        return not self.stopped

    async def next(self) -> bool:
        """Says whether to call the model, and if so reports that a response has started."""
        if not await self.may_go_on():
            return False
        self._responses += 1
        self.response, self._responding = f"r{self._responses}", True
        self.report("response.started", response=self.response)
        return True

    async def still_ours(self) -> bool:
        """Asks the service whether the attempt was cancelled, by repeating an event, which changes nothing."""
        if not self.stopped and self.response and not self.turn.down:
            await self.turn.client.confirm(self.turn.event("response.started", attempt=self.id, response=self.response))
        return not self.stopped

    def activity(self) -> None:
        """Reports that the model is producing output. Call it as often as you like."""
        now = time.monotonic()
        if now - self._last_activity >= ACTIVITY_EVERY:
            self._last_activity = now
            self.turn.report("activity")

    def responded(
        self, text: str = "", *, calls: int = 0, stop: Stop | None = None, usage: Usage | None = None
    ) -> None:
        """Reports the end of a response. `text` is answer text, never reasoning. `calls` counts tools and sends."""
        self._responding = False
        stop = stop or ("tool_use" if calls else "stop")
        self.report(
            "response.ended", response=self.response, stop=stop, calls=calls, text=fit(text) or None, usage=usage
        )

    async def start_tool(self, name: str, effect: Effect = "write") -> Call:
        """Reports a call. A write first waits to hear that the attempt is still ours; if not, it raises `Stopped`."""
        self._calls += 1
        call = Call(self, f"c{self._calls}", name)
        fields: dict[str, Any] = {"call": call.id, "name": clip(name, MAX_ID_BYTES), "effect": effect}
        self.report("tool.started", response=self.response, **fields)
        try:
            if effect == "write":
                await self.may_go_on()
            if self.stopped:
                raise Stopped(f"the attempt was stopped before {name} ran")
        except BaseException:
            call.finish("declined")
            raise
        return call

    @asynccontextmanager
    async def tool(self, name: str, effect: Effect = "write") -> AsyncIterator[Call]:
        """Reports a call around the block. It raises `Stopped` in place of a call that must not be made."""
        with await self.start_tool(name, effect) as call:
            yield call

    def end(self, error: BaseException | None = None) -> None:
        """Reports that the attempt is over. A released one ends ok and a cancelled one aborted, whatever the error."""
        if self.stopped:
            self.close("aborted" if self.cancelled else "ok")
        elif error is None:
            self.close("ok")
        elif isinstance(error, asyncio.CancelledError):
            self.close("aborted")
        elif isinstance(error, TimeoutError):
            self.close("timeout", retryable=True)
        else:
            said = clip(f"{type(error).__name__}: {error}", MAX_ERROR_BYTES)
            self.close("error", retryable=isinstance(error, Retryable), error=said)

    def close(self, status: Literal["ok", "error", "timeout", "aborted", "yielded"], **fields: object) -> None:
        """Ends the attempt with a status of your choice."""
        self.report("attempt.ended", status=status, **fields)
        self.turn.client.watch(self.id, None)

    def _obey(self, decision: Decision) -> None:
        self.stop("release" if decision["kind"] == "release" else "cancel")
