"""The connection to the service: events and claims in, decisions and queries out."""

import asyncio
import os
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from ssl import SSLContext
from typing import Any, Self, TypedDict, Unpack

from cachetools import LRUCache

from . import wire
from ._heartbeat import Heartbeat
from ._link import Link, log, parse, segment
from ._outbox import Outbox
from .errors import Dropped, ServiceError
from .wire import Answer, AttemptStarted, Decision, Event, SendStarted

DEFAULT_URL = "http://127.0.0.1:7470"
FEED_WAIT = 25
FEED_PAUSE = 2.0
REMEMBERED_DECISIONS = 65536


@dataclass(frozen=True, slots=True)
class Verdict:
    """The answer to a claim."""

    granted: bool
    """Whether to go ahead."""
    unjudged: bool = False
    """Whether that is because the service gave no verdict."""
    refusal: Decision | None = None
    """The suppress or cancel that says why not."""


class Filter(TypedDict, total=False):
    """Picks turns. All that is given must match."""

    session: str
    runtime: str
    delivery: str
    outcome: str
    finding: str
    label: Sequence[str]
    open: bool
    since: datetime
    until: datetime


class Client:
    """Reports events in order, keeps them through an outage, and receives decisions. Use it on one event loop.

    `url` and `token` default to $TURNKEEPER_URL and $TURNKEEPER_TOKEN. The service need not be up yet.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        ssl: SSLContext | None = None,
        claim_timeout: float = 1.0,
        max_buffered: int = 64 << 20,
        on_error: Callable[[Exception], None] | None = None,
    ) -> None:
        if claim_timeout <= 0:
            raise ValueError(f"claim_timeout must be above 0 seconds, not {claim_timeout}")
        self.claim_timeout = claim_timeout
        self._on_error = on_error
        url = url or os.environ.get("TURNKEEPER_URL") or DEFAULT_URL
        self._link = Link(url, token or os.environ.get("TURNKEEPER_TOKEN"), ssl)
        self._outbox = Outbox(self._link, max_buffered, self._receive, self.report_error)
        self._own_replies = self._outbox.own_replies
        self._worker = ""
        self._heartbeat: Heartbeat | None = None
        self._feed: asyncio.Task[None] | None = None
        self._listener: tuple[str, Callable[[Decision], None]] | None = None
        self._seen: LRUCache[tuple[str, str, int], bool] = LRUCache(REMEMBERED_DECISIONS)
        self._stops: dict[str, Callable[[Decision], None]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self, timeout: float = 5.0) -> None:
        """Waits for queued events, for at most `timeout` seconds, and tells the service that this worker has left."""
        try:
            await self._outbox.flush(timeout)
        finally:
            if self._feed:
                self._feed.cancel()
                await asyncio.wait([self._feed])
            await self._outbox.close()
            await self._link.close()
            heartbeat, self._heartbeat = self._heartbeat, None
            if heartbeat:
                await heartbeat.leave()

    def is_down(self, session: str | None = None) -> bool:
        """Says whether the service is known to be out of reach, for one session or for all."""
        return self._link.down or session in self._outbox.late

    def worker(self) -> str:
        """Returns the id to put in an event's `worker`. Heartbeats begin at the first call."""
        # Made this late so that processes forked from one parent do not share it.
        if not self._worker:
            self._worker = str(uuid.uuid4())
            self._heartbeat = Heartbeat(self._link, self._worker)
        return self._worker

    def report(self, *events: Event) -> None:
        """Queues events. It never blocks or raises: an event that is dropped goes to `on_error`."""
        for event in events:
            self._outbox.add(event)

    async def submit(self, event: Event) -> Answer:
        """Queues an event, and waits however long it takes for the answer to its request. It raises `Dropped`."""
        outcome = await asyncio.shield(self._outbox.add(event))
        if isinstance(outcome, Dropped):
            raise outcome
        return outcome

    async def confirm(self, event: Event) -> bool:
        """Queues an event, and says whether the service took it within the claim timeout."""
        return await self._answer(event) is not None

    async def catch_up(self, session: str) -> bool:
        """Waits, as a claim does, for the answers to the session's events so far, and says whether they came."""
        last = self._outbox.last(session)
        if last is None:
            return not self._link.down
        return await self._outbox.answer(session, last, self.claim_timeout) is not None

    async def flush(self, session: str | None = None) -> None:
        """Waits however long it takes for the events so far, of one session or of all."""
        if session is None:
            await self._outbox.flush()
        elif last := self._outbox.last(session):
            await asyncio.wait([last])

    async def claim(self, event: SendStarted | AttemptStarted) -> Verdict:
        """Asks whether to do what the runtime would do anyway. With no verdict in time, the answer is yes."""
        answer = await self._answer(event)
        return Verdict(granted=True, unjudged=True) if answer is None else _verdict(answer, event)

    async def claim_decision(self, event: SendStarted | AttemptStarted) -> Verdict:
        """Asks whether this worker is the one to carry out a decision, and waits for the verdict."""
        return _verdict(await self.submit(event), event)

    def listen(self, runtime: str, handler: Callable[[Decision], None]) -> None:
        """Calls `handler` once with each decision of a runtime, beginning with those that are pending."""
        if self._listener:
            raise RuntimeError("this client already has a listener; make a client for each runtime")
        self._listener = runtime, handler
        self._feed = asyncio.create_task(self._read_feed(runtime))

    def watch(self, attempt: str, stop: Callable[[Decision], None] | None) -> None:
        """Calls `stop` with a release or cancel of the attempt, until it is called again with None."""
        if stop:
            self._stops[attempt] = stop
        else:
            self._stops.pop(attempt, None)

    def report_error(self, error: Exception) -> None:
        """Passes an error that has no caller to `on_error`, or else to the logger `turnkeeper`."""
        if self._on_error is None:
            log.error("%s", error, exc_info=None if isinstance(error, Dropped | ServiceError) else error)
            return
        try:
            self._on_error(error)
        except Exception:
            log.exception("on_error failed")

    async def get(self, session: str, turn: str, *, wait: bool = False) -> wire.Turn:
        """Returns a turn. With `wait` it outlasts an outage, where a query otherwise raises `ServiceError`."""
        found: wire.Turn = parse(await self._read(_path(session, turn), wait))
        return found

    async def log(self, session: str, turn: str, *, wait: bool = False) -> list[dict[str, Any]]:
        """Returns a turn's records: its events, decisions and marks."""
        return [parse(line) for line in (await self._read(_path(session, turn) + "/log", wait)).splitlines()]

    def turns(self, **where: Unpack[Filter]) -> AsyncIterator[wire.Turn]:
        """Yields the turns that match, newest first."""
        return self._pages("/v1/turns", "turns", _query(**where))

    def pending(self, *, session: str | None = None, runtime: str | None = None) -> AsyncIterator[Decision]:
        """Yields the decisions that runtimes have yet to act on."""
        return self._pages("/v1/decisions", "decisions", _query(pending=True, session=session, runtime=runtime))

    async def counts(self, *, interval: str | None = None, **where: Unpack[Filter]) -> wire.Counts:
        """Totals the turns that match, and with an interval such as "1h" also by time."""
        counts: wire.Counts = await self._link.get("/v1/counts", _query(interval=interval, **where))
        return counts

    async def _answer(self, event: Event) -> Answer | None:
        return await self._outbox.answer(event.get("session", ""), self._outbox.add(event), self.claim_timeout)

    async def _read(self, path: str, wait: bool) -> bytes:
        return await (self._link.persist(lambda: self._link.request(path)) if wait else self._link.request(path))

    async def _pages(self, path: str, member: str, query: list[tuple[str, str]]) -> AsyncIterator[Any]:
        cursor = None
        while cursor != "":
            page = await self._link.get(path, query + _query(cursor=cursor))
            for item in page[member]:
                yield item
            cursor = page["next"]

    async def _read_feed(self, runtime: str) -> None:
        cursor, refused = None, False

        async def poll() -> Any:
            # In an outage the poll is also the probe that ends it, so it must come straight back.
            wait = 0 if self._link.down else FEED_WAIT
            query = _query(runtime=runtime, cursor=cursor, wait=f"{wait}s")
            return await self._link.get("/v1/decisions/feed", query, wait)

        while True:
            try:
                page = await self._link.persist(poll)
            except ServiceError as error:
                if not refused:
                    self.report_error(error)
                refused = True
                await asyncio.sleep(FEED_PAUSE)
            else:
                cursor, refused = page["next"], False
                self._receive(page["decisions"])

    def _receive(self, decisions: list[Decision]) -> None:
        for decision in decisions:
            if decision["kind"] in ("release", "cancel") and (stop := self._stops.get(decision.get("attempt", ""))):
                stop(decision)
            key = decision["session"], decision["turn"], decision["number"]
            if self._listener is None or key in self._seen:
                continue
            runtime, handler = self._listener
            if decision.get("runtime", "default") == runtime:
                self._seen[key] = True
                try:
                    handler(decision)
                except Exception as error:
                    self.report_error(error)


def _verdict(answer: Answer, claim: SendStarted | AttemptStarted) -> Verdict:
    """Looks for a refusal first: a granted id alone could be that of another turn's claim in the same request."""
    refusal: tuple[str | None, ...]
    if claim["type"] == "send.started":
        claimed, refusal = claim["send"], ("suppress", claim["turn"], claim.get("attempt"), claim.get("send"))
    else:
        claimed, refusal = claim["attempt"], ("cancel", claim["turn"], claim["attempt"], None)
    for decision in answer["decisions"]:
        if (decision["kind"], decision["turn"], decision.get("attempt"), decision.get("send")) == refusal:
            return Verdict(granted=False, refusal=decision)
    return Verdict(granted=claimed in answer["granted"])


def _path(session: str, turn: str) -> str:
    return f"/v1/sessions/{segment(session)}/turns/{segment(turn)}"


def _query(**given: object) -> list[tuple[str, str]]:
    pairs = []
    for name, value in given.items():
        match value:
            case None:
                pass
            case bool():
                pairs.append((name, str(value).lower()))
            case datetime():
                pairs.append((name, value.astimezone().isoformat()))
            case list() | tuple():
                pairs += [(name, one) for one in value]
            case _:
                pairs.append((name, str(value)))
    return pairs
