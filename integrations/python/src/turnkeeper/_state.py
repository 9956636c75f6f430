"""What one worker keeps of a turn, and whose turn it is in a session."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._channel import Channel
from .chat import Message
from .turn import Replacement, Sent, Turn
from .wire import Mode

if TYPE_CHECKING:
    from .run import Run


@dataclass(eq=False)
class TurnState:
    turn: Turn
    channel: Channel
    message: Message
    mode: Mode
    ours: bool = False
    """This worker ran the turn's latest attempt, as far as it knows, or is about to."""
    closed: bool = False
    run: "Run | None" = None
    steers: dict[str, Message] = field(default_factory=dict)
    """Those that no attempt has taken, by id."""
    memory: dict[str, Any] = field(default_factory=dict)
    has_background: bool = False
    sending: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps the parts of one text together."""
    # What an outage is judged by.
    answered: bool = False
    finished_alone: bool = False
    told: set[str] = field(default_factory=set)

    async def send(self, text: str, *, replaces: Replacement | None = None, **how: Any) -> Sent:
        """Sends as `Turn.send` does."""
        sent = await self.turn.send(text, self.channel.post, limit=self.channel.limit, replaces=replaces, **how)
        if sent.error:
            self.turn.client.report_error(sent.error)
        if sent.status in ("delivered", "unknown"):
            self.told.add(_plain(text))
            self.answered = self.answered or how.get("final") is True or how.get("kind") == "notice"
        return sent

    def has_told(self, text: str) -> bool:
        return _plain(text) in self.told


class SessionLocks:
    """Lets one turn of a session at a time use the model, so that two never write one transcript."""

    def __init__(self) -> None:
        self._locks: dict[str, asyncio.Lock] = {}
        self._users: Counter[str] = Counter()
        self._holds: Counter[tuple[str, str]] = Counter()

    def busy(self, session: str) -> bool:
        return session in self._locks

    @asynccontextmanager
    async def hold(self, session: str, turn: str) -> AsyncIterator[None]:
        """A turn that has the lock can take it again, so its recoveries come before the next turn."""
        key, lock = (session, turn), self._locks.setdefault(session, asyncio.Lock())
        self._users[session] += 1
        try:
            if key not in self._holds:
                await lock.acquire()
            self._holds[key] += 1
            try:
                yield
            finally:
                self._holds[key] -= 1
                if not self._holds[key]:
                    del self._holds[key]
                    lock.release()
        finally:
            self._users[session] -= 1
            if not self._users[session]:
                del self._users[session], self._locks[session]


def _plain(text: str) -> str:
    return " ".join(text.split())
