"""The decisions that a bot carries out in the chat."""

import asyncio

from ._state import TurnState
from .text import clip
from .turn import Turn
from .wire import MAX_ID_BYTES, Decision

# A bot leaves a reply that it did not cause alone until it has seen it pending so many times, a pause apart. Counting
# answers makes that head start last through an outage, and through the reconnects after it.
HEAD_START_CHECKS = 11
HEAD_START_PAUSE = 0.5


async def carry_out_send(state: TurnState, decision: Decision, notice: str, status: str) -> None:
    """A send names its decision in its claim, so that one worker makes it, and only while it stands.

    Whatever may wait out an outage does so without `sending`, which a running attempt needs for its answer.
    """
    turn = state.turn
    match decision["kind"]:
        case "deliver":
            await _reply(state, decision, decision["text"], final=True)
        case "fallback":
            await _reply(state, decision, notice, kind="notice")
        case "status":
            await state.send(status, final=False, decision=decision)
        case "retract" if "receipt" in decision:
            await _let_sends_finish(state)
            if await is_pending(turn, decision):
                await state.channel.retract(decision["send"], decision["receipt"], decision.get("attempt"))
        case "reconcile" if state.channel.can_find:
            await _let_sends_finish(state)
            if await is_pending(turn, decision):
                await _reconcile(state, decision)


async def _reply(state: TurnState, decision: Decision, text: str, **how: object) -> None:
    if not await _may_claim(state.turn, decision):
        return
    draft = None
    if "replaces" in decision and "receipt" in decision:
        draft = state.channel.replacement(decision["replaces"], decision["receipt"])
    async with state.sending:
        # The worker that caused the decision has a head start, so it can go ahead if the service is lost just now. It
        # cannot if it has replied since the decision was made.
        wait = state.finished_alone or state.answered or not state.turn.client._own_replies.may_go_ahead(decision)
        await state.send(text, decision=decision, replaces=draft, wait=wait, **how)


async def _may_claim(turn: Turn, decision: Decision) -> bool:
    """Waits until it is for this worker to claim a reply, and says whether that may still stand."""
    own = turn.client._own_replies
    if decision not in own:  # The feed can beat the answer.
        await turn.client.flush(turn.session)
    if decision in own:
        return True
    for check in range(HEAD_START_CHECKS):
        await asyncio.sleep(HEAD_START_PAUSE if check else 0)
        if not await is_pending(turn, decision):
            return False
    return True


async def _let_sends_finish(state: TurnState) -> None:
    async with state.sending:
        pass


async def is_pending(turn: Turn, decision: Decision) -> bool:
    """Asks about a decision that has no claim. An event of ours that is still queued may have met it."""
    await turn.client.flush(turn.session)
    view = await turn.client.get(turn.session, turn.id, wait=True)
    return any(now["number"] == decision["number"] and now.get("pending") for now in view["decisions"])


async def _reconcile(state: TurnState, decision: Decision) -> None:
    turn, which = state.turn, {"send": decision["send"], "attempt": decision.get("attempt")}
    for record in await turn.client.log(turn.session, turn.id, wait=True):
        if (
            record["type"] == "send.started"
            and record.get("text")
            and all(record.get(k) == v for k, v in which.items())
        ):
            receipt = await state.channel.find(record["text"])
            if receipt is None:
                turn.report("send.finished", **which, status="failed", retryable=True)
            else:
                turn.report("send.finished", **which, status="delivered", receipt=clip(str(receipt), MAX_ID_BYTES))
            return
