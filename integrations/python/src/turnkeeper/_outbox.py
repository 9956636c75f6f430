"""Events on their way to the service: in order within a session, and kept through an outage."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from cachetools import LRUCache

from ._link import Link
from ._own_replies import OwnReplies
from .errors import Dropped, ServiceError
from .wire import Answer, Decision, Event

MAX_REQUEST_BYTES = 512 << 10
REMEMBERED_SHED_TURNS = 16384

# What became of an event. A drop is a value, since often nobody is waiting to hear of it.
Outcome = asyncio.Future[Answer | Dropped]

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


@dataclass(slots=True)
class _Item:
    event: Event
    line: bytes
    outcome: Outcome


class Outbox:
    """A session has a queue, and a task that drains it, only while it has unanswered events."""

    def __init__(
        self,
        link: Link,
        max_bytes: int,
        on_decisions: Callable[[list[Decision]], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._link, self._max_bytes = link, max_bytes
        self._on_decisions, self._on_error = on_decisions, on_error
        self._queues: dict[str, deque[_Item]] = {}
        self._drains: set[asyncio.Task[None]] = set()
        self._shed: LRUCache[tuple[str, str], bool] = LRUCache(REMEMBERED_SHED_TURNS)
        self.late: set[str] = set()
        self.own_replies = OwnReplies()
        self._bytes = 0
        self._closed = False

    def add(self, event: Event) -> Outcome:
        """Queues an event. Those added with no await between them go in one request, if they fit."""
        outcome: Outcome = asyncio.get_running_loop().create_future()
        try:
            line = _encode(event).encode(errors="replace") + b"\n"
            if not self._admit(event, len(line)):
                outcome.set_result(Dropped(event, BufferError("the turn's start was dropped")))
                return outcome
        except (TypeError, ValueError, BufferError, RuntimeError) as error:
            self._drop(event, outcome, error)
            return outcome
        session = event["session"]
        self.own_replies.overtake(session, event["turn"])
        if session not in self._queues:
            self._queues[session] = deque()
            drain = asyncio.create_task(self._drain(session))
            self._drains.add(drain)
            drain.add_done_callback(self._drains.discard)
        self._queues[session].append(_Item(event, line, outcome))
        self._bytes += len(line)
        return outcome

    async def answer(self, session: str, outcome: Outcome, timeout: float) -> Answer | None:
        """Waits for an event's answer. Once one has been late, none of its session is waited for until it comes."""
        if not outcome.done() and (session in self.late or not await self._link.wait(outcome, timeout)):
            if session in self._queues:
                self.late.add(session)
            return None
        result = outcome.result()
        return None if isinstance(result, Dropped) else result

    def last(self, session: str) -> Outcome | None:
        """Returns the outcome of the session's last unanswered event."""
        queue = self._queues.get(session)
        return queue[-1].outcome if queue else None

    async def flush(self, timeout: float | None = None) -> None:
        if waiting := [queue[-1].outcome for queue in self._queues.values() if queue]:
            await asyncio.wait(waiting, timeout=timeout)

    async def close(self) -> None:
        self._closed = True
        left = [item for queue in self._queues.values() for item in queue]
        self._queues.clear()
        for drain in self._drains:
            drain.cancel()
        await asyncio.gather(*self._drains, return_exceptions=True)
        for item in left:
            item.outcome.set_result(Dropped(item.event, RuntimeError("the client is closed")))
        if left:
            self._on_error(RuntimeError(f"closed with {len(left)} events that the service never answered"))

    def _admit(self, event: Event, size: int) -> bool:
        """A turn with a hole in it could be settled wrongly, so whole turns are shed well before single events."""
        if self._closed:
            raise RuntimeError("the client is closed")
        if not event.get("session") or not event.get("turn") or "type" not in event:
            raise ValueError("an event needs a type, a session and a turn")
        if size > MAX_REQUEST_BYTES:
            raise ValueError(f"the event has {size} bytes; the limit is {MAX_REQUEST_BYTES}")
        key = event["session"], event["turn"]
        if event["type"] == "turn.started":
            if self._bytes + size > self._max_bytes * 3 // 4:
                self._shed[key] = True
                raise BufferError("the buffer is nearly full, so the whole turn is dropped")
            self._shed.pop(key, None)
        if key in self._shed:
            return False
        if self._bytes + size > self._max_bytes:
            raise BufferError("the buffer is full")
        return True

    async def _drain(self, session: str) -> None:
        queue = self._queues[session]
        batch: list[_Item] = []
        most = MAX_REQUEST_BYTES

        async def submit() -> Answer:
            # Each try takes in what has been queued since, so a send made in an outage arrives with its cause.
            batch[:] = _first(queue, most)
            answer: Answer = await self._link.post("/v1/events", b"".join(item.line for item in batch))
            return answer

        while queue:
            try:
                answer = await self._link.persist(submit)
            except ServiceError as refusal:
                # A refusal stores nothing. Smaller requests find an event that it does not name.
                most = max(1, len(batch) // 2)
                at = refusal.event or (1 if len(batch) == 1 else 0)
                if 1 <= at <= len(batch):
                    item = batch[at - 1]
                    del queue[at - 1]
                    self._bytes -= len(item.line)
                    self._drop(item.event, item.outcome, refusal)
                continue
            most = min(most * 2, MAX_REQUEST_BYTES)
            self.late.discard(session)
            self.own_replies.note(answer["decisions"], (item.event["turn"] for item in islice(queue, len(batch), None)))
            # Decisions first: whoever waits must find a released attempt stopped.
            self._on_decisions(answer["decisions"])
            for item in batch:
                queue.popleft()
                self._bytes -= len(item.line)
                item.outcome.set_result(answer)
        del self._queues[session]
        self.late.discard(session)

    def _drop(self, event: Event, outcome: Outcome, cause: Exception) -> None:
        dropped = Dropped(event, cause)
        outcome.set_result(dropped)
        self._on_error(dropped)


def _first(queue: deque[_Item], most: int) -> list[_Item]:
    items, size = [], 0
    for item in islice(queue, most):
        size += len(item.line)
        if size > MAX_REQUEST_BYTES:
            break
        items.append(item)
    return items
