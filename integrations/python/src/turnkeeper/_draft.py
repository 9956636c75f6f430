"""A streaming preview of the answer."""

import asyncio
import contextlib
import time
import uuid

from ._channel import Channel
from .attempt import Attempt
from .errors import NotSent
from .silence import preview
from .text import cut
from .turn import Replacement

# A worker that was suspended for longer than this asks before it edits: the draft may be another's answer by now.
TRUST_FOR = 2.0


class Draft:
    """Posts one message and edits it, at most once in `every` seconds. Its failures never cost the answer anything."""

    def __init__(self, attempt: Attempt, channel: Channel, every: float) -> None:
        self._attempt, self._channel, self._every = attempt, channel, every
        self._send = str(uuid.uuid4())
        self._receipt: str | None = None
        self._pieces: list[str] = []
        self._changed = self._broken = False
        self._writer: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()
        self._confirmed = time.monotonic()
        self._next_edit = self._retry_at = 0.0

    def add(self, delta: str) -> None:
        self._pieces.append(delta)
        self._changed = True
        if not self._broken and (self._writer is None or self._writer.done()):
            self._hurry.clear()
            self._writer = asyncio.create_task(self._write())

    def start_over(self) -> None:
        """Forgets the text so far. The message keeps it until there is something new to show."""
        self._pieces.clear()

    async def hold(self) -> Replacement | None:
        """Waits until no edit is under way or forbidden, and returns the way to take the message over, if it stands."""
        self._changed = False
        self._hurry.set()
        if self._writer:
            await asyncio.wait([self._writer])
        if (wait := self._retry_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        return self._channel.replacement(self._send, self._receipt) if self._receipt else None

    def forget(self) -> None:
        """Lets go of the message, which is now an answer or gone. More text would make a new one."""
        self._send, self._receipt = str(uuid.uuid4()), None
        self._pieces.clear()

    async def retract(self) -> None:
        if await self.hold() and self._receipt:
            await self._channel.retract(self._send, self._receipt)
            self.forget()

    def abandon(self) -> None:
        if self._writer:
            self._writer.cancel()

    async def _write(self) -> None:
        while self._changed:
            if (wait := max(self._next_edit, self._retry_at) - time.monotonic()) > 0:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), wait)
            if self._hurry.is_set() or self._attempt.stopped or self._broken:
                return
            self._changed = False
            text = self._text()
            if text and not (self._receipt and self._channel.shows(self._receipt, text)) and await self._still_ours():
                await self._show(text)
                self._next_edit = time.monotonic() + self._every

    def _text(self) -> str:
        self._pieces[:] = ["".join(self._pieces)]
        limit = self._channel.limit
        if limit is None:
            return preview(self._pieces[0])
        # Only the first part is shown, and what lies far beyond the limit cannot change it.
        return next(iter(cut(preview(self._pieces[0][: 2 * limit]), limit)), "")

    async def _still_ours(self) -> bool:
        if time.monotonic() - self._confirmed > TRUST_FOR:
            await self._attempt.still_ours()
            self._confirmed = time.monotonic()
        return not self._attempt.stopped

    async def _show(self, text: str) -> None:
        try:
            await (self._channel.edit(self._receipt, text) if self._receipt else self._post(text))
        except Exception as error:
            self._attempt.turn.client.report_error(error)
            passing = error.retryable if isinstance(error, NotSent) else self._receipt is not None
            if not passing:
                self._broken = True
            elif isinstance(error, NotSent):
                self._retry_at = time.monotonic() + error.retry_after

    async def _post(self, text: str) -> None:
        turn, send = self._attempt.turn, self._send
        fields = {"send": send, "kind": "draft", "address": turn.address}
        verdict = await turn.client.claim(turn.event("send.started", **fields, worker=turn.client.worker()))
        if not verdict.granted:
            self._broken = True
            return
        try:
            self._receipt = await self._channel.post_draft(text)
        except Exception as error:
            turn.report("send.finished", send=send, status="failed" if isinstance(error, NotSent) else "unknown")
            self._send = str(uuid.uuid4())
            raise
        turn.report("send.finished", send=send, status="delivered", receipt=self._receipt)
