"""A whole integration: messages in, and every decision carried out."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal, Self
from weakref import WeakValueDictionary

from cachetools import LRUCache

from ._channel import Channel
from ._instruction import instruction
from ._link import log
from ._sends import carry_out_send, is_pending
from ._state import SessionLocks, TurnState
from ._tasks import Key, Tasks
from .attempt import Attempt
from .chat import Chat, Message
from .client import Client
from .errors import ServiceError
from .run import Agent, Run
from .text import fit
from .turn import PURPOSES, Turn
from .wire import Decision, Mode

Result = Literal["handled", "duplicate", "steered"]

REMEMBERED_TURNS = 4096
# A decision is left this long to the worker that ran the turn, which may have its transcript or its draft, or have
# sent the answer in an outage. It is longer than the pause between that worker's tries to reach the service.
HEAD_START = 1.0
# The session's next turn waits this long at most for the reply to the one before.
REPLY_GRACE = 5.0
# How far back a Stop looks for turns that other workers run.
STOP_LOOKS_AT = 50
FIRST_RETRY, LAST_RETRY = 2.0, 60.0


class Bot:
    """Runs an agent for each message, and sees to it that the user gets one reply.

    Workers with the same `runtime` take over each other's turns. Use it as `async with Bot(...) as bot`.
    """

    def __init__(
        self,
        runtime: str,
        chat: Chat,
        agent: Agent,
        *,
        client: Client | None = None,
        mode: Mode = "automatic",
        notice: str = "Sorry, I could not answer that. Please try again.",
        status: str = "I am still working on it.",
        edit_every: float = 1.0,
        on_alert: Callable[[Decision], object] | None = None,
        model: str | None = None,
        policy: str | None = None,
        keep_input: bool = False,
    ) -> None:
        if not runtime or not notice.strip() or not status.strip():
            raise ValueError("a bot's runtime, notice and status must not be empty")
        if mode not in ("automatic", "tool_only"):
            raise ValueError(f'mode must be "automatic" or "tool_only", not {mode!r}')
        self.runtime, self.client = runtime, client or Client()
        self._chat, self._agent, self._on_alert = chat, agent, on_alert or _log_alert
        self._mode: Mode = mode
        self._notice, self._status, self._edit_every = notice, status, edit_every
        self._model, self._policy, self._keep_input = model, policy, keep_input
        # A turn is known while anything works on it, and for a while after.
        self._turns: WeakValueDictionary[Key, TurnState] = WeakValueDictionary()
        self._recent: LRUCache[Key, TurnState] = LRUCache(REMEMBERED_TURNS)
        self._steers: LRUCache[Key, bool] = LRUCache(REMEMBERED_TURNS)
        self._running: dict[str, TurnState] = {}
        self._locks = SessionLocks()
        self._messages, self._decisions, self._waiting = (Tasks(self.client.report_error) for _ in range(3))
        self._started = self._closing = False

    async def __aenter__(self) -> Self:
        self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def start(self) -> None:
        """Begins to carry out decisions, those that an earlier process left too. The first message also does this."""
        if self._closing:
            raise RuntimeError("the bot is closed")
        if not self._started:
            self.client.listen(self.runtime, self._receive)
            self._started = True

    async def close(self, timeout: float = 30.0) -> None:
        """Waits for the work under way, and closes the client. What is left after `timeout` goes to another worker."""
        self._closing = True
        try:
            await self._waiting.cancel()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while self._messages.unfinished() or self._decisions.unfinished():
                        await self._messages.wait()
                        await self._decisions.wait()
        finally:
            self._started = False
            await asyncio.gather(self._messages.cancel(), self._decisions.cancel(), self._waiting.cancel())
            await self.client.close()

    async def handle(self, message: Message) -> Result:
        """Runs a turn, and returns after its first attempt. For a redelivery it does nothing and returns "duplicate".

        Turns of one session wait for each other. The turn goes on if the caller is cancelled: use `stop` to end it.
        """
        self.start()
        key = message.session, message.id
        if key in self._messages or key in self._decisions or key in self._steers:
            return "duplicate"
        return await asyncio.shield(self._begin(message))

    async def steer(self, message: Message) -> Result:
        """Adds the message to the session's running turn and returns "steered". With no such turn it is `handle`."""
        key, state = (message.session, message.id), self._running.get(message.session)
        if state is None or key in self._turns or key in self._steers:
            return await self.handle(message)
        if state.turn.cancelled or state.message.address != message.address:
            return await self.handle(message)
        self._steers[key], state.steers[message.id] = True, message
        state.turn.report("input.added", input=message.id, address=message.address)
        return "steered"

    async def stop(self, session: str | int) -> None:
        """Stops the session's turns: at once on this worker, and through the service on the others."""
        session = str(session)
        known = {turn: state for (among, turn), state in self._turns.items() if among == session}
        stopped = set()
        for turn, state in known.items():
            busy = any((session, turn) in tasks for tasks in (self._messages, self._decisions, self._waiting))
            if busy or state.has_background or (state.ours and not state.closed):
                stopped.add(turn)
                _cancel(state)
        # Later, the list could hold turns that began after the Stop, so it is now or never.
        with contextlib.suppress(ServiceError, TimeoutError):
            async with asyncio.timeout(0 if self.client.is_down(session) else 5 * self.client.claim_timeout):
                await self._stop_elsewhere(session, set(known), stopped)

    async def _stop_elsewhere(self, session: str, known: set[str], stopped: set[str]) -> None:
        count = 0
        async for view in self.client.turns(session=session, runtime=self.runtime):
            turn = view["turn"]
            if turn in known or (session, turn) not in self._turns:
                pending = any(d.get("pending") for d in view["decisions"])
                live = view["outcome"] is None or view.get("open_work") or pending
                if live and turn not in stopped and view["outcome"] != "cancelled":
                    Turn(self.client, session, turn).cancel()
                count += 1
            if count == STOP_LOOKS_AT:
                break

    def _begin(self, message: Message) -> "asyncio.Future[Result]":
        """Starts the turn before anything is awaited, so that a Stop or a redelivery that comes next finds it."""
        key = message.session, message.id
        earlier = self._turns.get(key)
        state = earlier or self._remember(message, self._mode)
        state.message = message
        state.turn.start(
            self.runtime,
            mode=self._mode,
            optional=message.optional,
            group=message.group,
            policy=self._policy,
            labels=message.labels,
            meta={"text": fit(message.text)} if self._keep_input and message.text else None,
        )
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        task = self._messages.start(key, self._first_attempt(state, result, seen=earlier is not None))
        task.add_done_callback(lambda _: None if result.done() else result.set_result("handled"))
        return result

    async def _first_attempt(self, state: TurnState, result: "asyncio.Future[Result]", seen: bool) -> None:
        """`seen` says that this worker knew the turn already. Then only the service's word can make it run again."""
        turn, wait = state.turn, f"queued-{self.client.worker()}"
        key = turn.session, turn.id
        queued = self._locks.busy(turn.session)
        if seen and (queued or turn.down):
            return result.set_result("duplicate")
        # A task, so that the place in the queue is taken first, and messages are answered in the order that they came.
        joining = self._messages.start(key, self._join_queue(state, wait, result)) if queued else None
        async with self._locks.hold(turn.session, turn.id):
            if joining:
                await joining
                if result.done():
                    return None
                turn.report("wait.ended", wait=wait, kind="queued")
            if turn.cancelled and not seen:
                return None
            was_ours, state.ours = state.ours, True
            attempt = await turn.start_attempt(model=self._model)
            if attempt is None or (seen and attempt.unjudged):
                if attempt:
                    attempt.close("aborted")
                state.ours = was_ours
                return result.set_result("duplicate")
            await self._run(state, attempt, None)
            result.set_result("handled")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._decisions.wait(key), 0 if turn.down else REPLY_GRACE)
            return None

    async def _join_queue(self, state: TurnState, wait: str, result: "asyncio.Future[Result]") -> None:
        """Tells the service that the turn waits behind another, unless it is a redelivery of one that ran elsewhere."""
        turn, ran = state.turn, False
        with contextlib.suppress(ServiceError, TimeoutError):
            if await self.client.catch_up(turn.session):
                view = await asyncio.wait_for(self.client.get(turn.session, turn.id), self.client.claim_timeout)
                ran = bool(view["attempts"])
        if ran:
            result.set_result("duplicate")
        else:
            state.ours = True
            turn.report("wait.started", wait=wait, kind="queued")

    async def _run(self, state: TurnState, attempt: Attempt, told: str | None, agent: Agent | None = None) -> None:
        session = state.turn.session
        if state.turn.cancelled:
            attempt.stop("cancel")
        run = state.run = Run(state, attempt, told, self._edit_every)
        self._running[session] = state
        try:
            heard = await run._execute(agent or self._agent, self._notice)
        finally:
            if state.run is run:
                state.run = None
                self._running.pop(session, None)
        if not heard:
            for steer in list(state.steers):
                self._requeue(state, steer)

    def _requeue(self, state: TurnState, input: str) -> None:
        # The text of a steer is lost with the worker that had it. Its turn then ends in a notice.
        message = state.steers.pop(input, None) or Message(state.turn.session, input, None, address=state.turn.address)
        state.turn.report("input.requeued", input=input)
        if (message.session, input) not in self._turns:
            self._begin(message)

    def _remember(self, message: Message, mode: Mode) -> TurnState:
        turn = Turn(self.client, message.session, message.id, message.address)
        state = TurnState(turn, Channel(self._chat, turn), message, mode)
        self._turns[message.session, message.id] = self._recent[message.session, message.id] = state
        return state

    def _receive(self, decision: Decision, pause: float = 0) -> None:
        key, kind = (decision["session"], decision["turn"]), decision["kind"]
        state = self._turns.get(key)
        if state and decision["reason"] == "worker_lost":
            state.ours = False
        ours = state is not None and state.ours
        if not self._started:
            return
        if kind == "alert" or decision.get("outcome") in ("unanswered", "unknown"):
            self._decisions.start(key, self._alert(decision))
        if kind == "close" and state:
            state.closed = True
            if not state.has_background:
                state.memory.clear()
        if kind in ("release", "cancel") or not decision.get("pending"):
            return
        delay = max(pause, _until_due(decision) + (0 if ours else HEAD_START))
        if delay == 0:
            self._decisions.start(key, self._carry_out(decision, pause))
        elif not self._closing:
            self._waiting.start(key, self._later(decision, delay, pause))

    async def _later(self, decision: Decision, delay: float, pause: float) -> None:
        await asyncio.sleep(delay)
        self._decisions.start((decision["session"], decision["turn"]), self._carry_out(decision, pause))

    async def _alert(self, decision: Decision) -> None:
        if inspect.isawaitable(told := self._on_alert(decision)):
            await told

    async def _carry_out(self, decision: Decision, pause: float) -> None:
        try:
            state = self._turns.get((decision["session"], decision["turn"]))
            if state is None or not state.ours:
                state = await self._take_over(decision)
            if state is None:
                return
            if decision["kind"] in PURPOSES:
                await self._resume(state, decision)
            elif decision["kind"] == "requeue":
                if await is_pending(state.turn, decision):
                    self._requeue(state, decision["input"])
            else:
                await carry_out_send(state, decision, self._notice, self._status)
        except Exception as error:
            self.client.report_error(error)
            # The feed gives a decision once, so it is up to us to come back to it while it stands.
            if getattr(error, "retryable", not isinstance(error, ServiceError)) and pause < LAST_RETRY:
                self._receive(decision, max(2 * pause, FIRST_RETRY, getattr(error, "retry_after", 0)))

    async def _take_over(self, decision: Decision) -> TurnState | None:
        """Returns the state of a turn that another worker ran, if the decision still stands."""
        session, turn = decision["session"], decision["turn"]
        view = await self.client.get(session, turn, wait=True)
        if not any(d["number"] == decision["number"] and d.get("pending") for d in view["decisions"]):
            return None
        text = None
        if self._keep_input:
            text = (await self.client.log(session, turn, wait=True))[0].get("meta", {}).get("text")
        optional, group = view["expect"] == "optional", view["chat"] == "group"
        message = Message(session, turn, text, address=view.get("address"), optional=optional, group=group)
        return self._turns.get((session, turn)) or self._remember(message, view["mode"])

    async def _resume(self, state: TurnState, decision: Decision) -> None:
        turn, agent = state.turn, None
        needs_log = decision["kind"] == "continue" or state.message.text is None
        records = await self.client.log(turn.session, turn.id, wait=True) if needs_log else []
        if state.message.text is None and not any(record["type"] == "attempt.started" for record in records):
            agent = _input_is_lost
        # The claim may wait out an outage, so it comes before the lock, which the session's next message needs.
        if attempt := await turn.start_attempt(decision, model=self._model):
            state.ours = True
            async with self._locks.hold(turn.session, turn.id):
                await self._run(state, attempt, instruction(decision, state.message.text, records), agent)


def _cancel(state: TurnState) -> None:
    state.turn.cancel()
    state.steers.clear()
    if state.run:
        state.run.attempt.stop("cancel")


def _until_due(decision: Decision) -> float:
    if "after" not in decision:
        return 0
    # The service's clock set both times. Ours may be behind, but the wait is no longer for that.
    now = max(datetime.now(UTC), datetime.fromisoformat(decision["time"]))
    return max(0.0, (datetime.fromisoformat(decision["after"]) - now).total_seconds())


async def _input_is_lost(_: Run) -> None:
    raise LookupError("the worker that had this message died before its agent saw it; keep_input would have kept it")


def _log_alert(decision: Decision) -> None:
    where = f"turn {decision['turn']!r} in session {decision['session']!r}"
    log.warning("%s: %s:%s: %s", where, decision["kind"], decision["reason"], decision["explanation"])
