"""One turn: its start, its attempts and its sends."""

import asyncio
import dataclasses
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import tenacity

from .attempt import Attempt
from .client import Client, Verdict
from .errors import NotSent
from .text import clip, cut, fit
from .wire import MAX_ID_BYTES, MAX_PARTS, Decision, DecisionKind, Mode, Purpose, SendKind

Receipt = str | int | None
"""The chat's id for a message."""

Post = Callable[[str], Awaitable[Receipt]]
"""Puts a text in the chat. An error means that nobody knows whether it arrived, unless it is `NotSent`."""

SendStatus = Literal["delivered", "suppressed", "failed", "unknown"]

PURPOSES: dict[DecisionKind, Purpose] = {
    "finalize": "finalizer",
    "continue": "continue",
    "retry": "retry",
    "follow_up": "follow_up",
}
# In an outage nobody else will ask for a failed send again, so it gets this many tries, this far apart at most.
OUTAGE_TRIES = 4
OUTAGE_PAUSE = 30.0


@dataclass(frozen=True, slots=True)
class Sent:
    """What became of a text. With several parts, `delivered` means all of them."""

    status: SendStatus
    error: Exception | None = None
    refusal: Decision | None = None
    replaced: bool = False
    """Whether the first part took the draft's place, whatever became of the rest."""


@dataclass(frozen=True, slots=True)
class Replacement:
    """A draft that a send takes over, and the function that puts the send's first part in its place."""

    send: str
    post: Post


class Turn:
    """Reports one turn. Any worker can make one for any turn."""

    def __init__(self, client: Client, session: str, turn: str, address: str | None = None) -> None:
        self.client, self.session, self.id, self.address = client, session, turn, address
        self.cancelled = False

    @property
    def down(self) -> bool:
        """Whether the service is known to be out of reach for this turn."""
        return self.client.is_down(self.session)

    def start(
        self,
        runtime: str,
        *,
        mode: Mode = "automatic",
        optional: bool = False,
        group: bool = False,
        policy: str | None = None,
        labels: Mapping[str, str] | None = None,
        meta: dict[str, Any] | None = None,
    ) -> None:
        """Reports the turn's start. Use the input's message id as the turn, so that a redelivery finds it."""
        self.report(
            "turn.started",
            runtime=runtime,
            mode=mode,
            expect="optional" if optional else None,
            chat="group" if group else None,
            policy=policy,
            labels=dict(labels) if labels else None,
            meta=meta,
            address=self.address,
            worker=self.client.worker(),
        )

    def cancel(self) -> None:
        """Reports that the user stopped the turn. No further part goes out through this handle."""
        self.cancelled = True
        self.report("turn.cancelled")

    def report(self, type: str, **fields: object) -> None:
        """Queues an event of this turn."""
        self.client.report(self.event(type, **fields))

    def event(self, type: str, **fields: object) -> Any:
        """Returns an event with the session, the turn and the time filled in, and without the fields that are None."""
        event = {name: value for name, value in fields.items() if value is not None}
        event.update(type=type, session=self.session, turn=self.id, time=datetime.now(UTC).isoformat())
        return event

    async def start_attempt(self, decision: Decision | None = None, *, model: str | None = None) -> Attempt | None:
        """Claims the main attempt, or the one that a decision asks for. None means that it must not run."""
        if decision and decision["kind"] not in PURPOSES:
            raise ValueError(f"a {decision['kind']} decision starts no attempt")
        attempt = Attempt(self, PURPOSES[decision["kind"]] if decision else "main")
        claim = self.event(
            "attempt.started",
            attempt=attempt.id,
            purpose=attempt.purpose,
            model=model,
            input=None if decision else self.id,
            decision=decision and decision["number"],
            worker=self.client.worker(),
        )
        try:
            verdict = await (self.client.claim_decision(claim) if decision else self.client.claim(claim))
        except BaseException:
            # The claim may yet be granted, and then the service must decide again.
            attempt.close("error", retryable=True, error="the worker gave up waiting for its claim")
            raise
        if not verdict.granted:
            attempt.close("aborted")
            return None
        attempt.unjudged = verdict.unjudged
        return attempt

    async def send(
        self,
        text: str,
        post: Post,
        *,
        final: bool | None = None,
        kind: SendKind | None = None,
        limit: int | None = None,
        decision: Decision | None = None,
        attempt: Attempt | None = None,
        replaces: Replacement | None = None,
        wait: bool | None = None,
    ) -> Sent:
        """Cuts a text to the limit, and claims, posts and reports each part. It stops at the first that fails.

        With `wait` it waits for its verdict, which is the default if it carries out a `decision`. Otherwise it goes
        ahead after the claim timeout.
        """
        wait = decision is not None if wait is None else wait
        parts = cut(text, limit) if limit else [text]
        if len(parts) > MAX_PARTS:
            parts, post, replaces = [text], _refuse_length, None
        common = {
            "final": final,
            "kind": kind,
            "parts": len(parts),
            "decision": decision and decision["number"],
            "attempt": attempt and attempt.id,
            "response": attempt and attempt.response,
            "address": self.address,
        }

        def describe(number: int) -> dict[str, Any]:
            return {**common, "send": str(uuid.uuid4()), "part": number, "text": fit(parts[number - 1])}

        sent: Sent | None = None
        replaced = False
        for number, part in enumerate(parts, 1):
            fields, first = describe(number), replaces if number == 1 else None
            # Once a part is ours, the decision is, and the rest need not wait out an outage.
            must_wait = wait and not (sent and sent.status == "delivered")
            verdict = await self._claim({**fields, "replaces": first and first.send}, must_wait)
            if not verdict.granted:
                if verdict.refusal is None or verdict.refusal["reason"] != "already_sent":
                    return Sent("suppressed", refusal=verdict.refusal, replaced=replaced)
                sent = sent or Sent("suppressed", refusal=verdict.refusal)
                continue
            withdrawn = self.cancelled or (attempt is not None and attempt.cancelled)
            sent = await self._post(fields, part, _refuse_stopped if withdrawn else first.post if first else post)
            replaced = replaced or (first is not None and sent.error is None)
            if sent.error:
                # After an unknown part the rest was certainly not sent, and could be.
                failure = sent.error if isinstance(sent.error, NotSent) else NotSent(retryable=True)
                for rest in range(number + 1, len(parts) + 1):
                    self.report("send.finished", **describe(rest), **_failed(failure))
                break
        return dataclasses.replace(sent or Sent("suppressed"), replaced=replaced)

    async def _claim(self, fields: dict[str, Any], must_wait: bool) -> Verdict:
        claim = self.event("send.started", **fields, worker=self.client.worker())
        try:
            return await (self.client.claim_decision(claim) if must_wait else self.client.claim(claim))
        except asyncio.CancelledError:
            self._finish(fields, status="failed", retryable=True)
            raise

    async def _post(self, fields: dict[str, Any], text: str, post: Post) -> Sent:
        try:
            receipt = await (self._post_in_outage(text, post) if self.down else post(text))
        except NotSent as error:
            self._finish(fields, **_failed(error))
            return Sent("failed", error)
        except BaseException as error:
            self._finish(fields, status="unknown")
            if not isinstance(error, Exception):
                raise
            return Sent("unknown", error)
        self._finish(fields, status="delivered", receipt=None if receipt is None else clip(str(receipt), MAX_ID_BYTES))
        return Sent("delivered")

    async def _post_in_outage(self, text: str, post: Post) -> Receipt:
        def worth_it(error: BaseException) -> bool:
            soon = isinstance(error, NotSent) and error.retryable and error.retry_after <= OUTAGE_PAUSE
            return soon and self.down

        def pause(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            return getattr(error, "retry_after", 0) or state.attempt_number

        async def once() -> Receipt:
            return await (_refuse_stopped if self.cancelled else post)(text)

        stop = tenacity.stop_after_attempt(OUTAGE_TRIES)
        retry = tenacity.retry_if_exception(worth_it)
        return await tenacity.AsyncRetrying(retry=retry, wait=pause, stop=stop, reraise=True)(once)

    def _finish(self, fields: dict[str, Any], **result: object) -> None:
        self.report("send.finished", send=fields["send"], attempt=fields["attempt"], **result)


def _failed(error: NotSent) -> dict[str, object]:
    return {"status": "failed", "retryable": error.retryable, "retry_after": error.retry_after or None}


async def _refuse_length(_: str) -> Receipt:
    raise NotSent(f"the text would take more than {MAX_PARTS} messages")


async def _refuse_stopped(_: str) -> Receipt:
    raise NotSent("the turn was stopped")
