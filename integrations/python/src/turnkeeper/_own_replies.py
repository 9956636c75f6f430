"""The replies that this client's events caused."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from cachetools import LRUCache

from .wire import Decision

REMEMBERED_TURNS = 16384
# The worker that caused a reply may go ahead with no verdict only if it begins this soon after the reply is due.
OWN_FOR = timedelta(seconds=3)


class OwnReplies:
    """Each turn's latest deliver or fallback that came in the answer to this client's events, and so to no other's."""

    def __init__(self) -> None:
        # The decision's number, and whether the client has reported more since, which may withdraw it.
        self._latest: LRUCache[tuple[str, str], tuple[int, bool]] = LRUCache(REMEMBERED_TURNS)

    def __contains__(self, decision: Decision) -> bool:
        reply = self._latest.get((decision["session"], decision["turn"]))
        return reply is not None and reply[0] == decision["number"]

    def note(self, decisions: list[Decision], unanswered: Iterable[str]) -> None:
        """Takes an answer's decisions, and the turns of its session that still have unanswered events."""
        replies = [decision for decision in decisions if decision["kind"] in ("deliver", "fallback")]
        overtaken = set(unanswered) if replies else set()
        for reply in replies:
            self._latest[reply["session"], reply["turn"]] = reply["number"], reply["turn"] in overtaken

    def overtake(self, session: str, turn: str) -> None:
        if reply := self._latest.get((session, turn)):
            self._latest[session, turn] = reply[0], True

    def may_go_ahead(self, decision: Decision) -> bool:
        """Says whether a bot may carry the decision out with no verdict."""
        due = max(datetime.fromisoformat(time) for time in (decision["time"], decision.get("after", decision["time"])))
        stands = self._latest.get((decision["session"], decision["turn"])) == (decision["number"], False)
        return stands and datetime.now(UTC) - due < OWN_FOR
