"""Tells the service that this worker is alive."""

import asyncio
import contextlib
import json
import re
import threading
from concurrent.futures import Future

from ._link import LONGEST_PAUSE, Link
from .errors import ServiceError

FIRST_INTERVAL = 2.0
LEAVE_TIMEOUT = 1.0
SECONDS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3}


class Heartbeat:
    """Beats from a thread of its own, so that a tool that blocks the event loop is not taken for a crash."""

    def __init__(self, link: Link, worker: str) -> None:
        self._link, self._worker = link.copy(), worker
        self._leaving: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), name="turnkeeper", daemon=True)
        self._thread.start()

    async def leave(self) -> None:
        self._leaving.set_result(None)
        await asyncio.to_thread(self._thread.join)

    async def _run(self) -> None:
        beating = asyncio.create_task(self._beat())
        await asyncio.wrap_future(self._leaving)
        beating.cancel()
        await asyncio.wait([beating])
        with contextlib.suppress(ServiceError, TimeoutError):
            await asyncio.wait_for(self._post(leaving=True), LEAVE_TIMEOUT)
        await self._link.close()

    async def _beat(self) -> None:
        every = FIRST_INTERVAL
        while True:
            try:
                # A beat that hangs must not use up the time that the next ones have.
                every = await asyncio.wait_for(self._post(), max(every, FIRST_INTERVAL)) or every
            except (ServiceError, TimeoutError):
                await asyncio.sleep(min(every, LONGEST_PAUSE))
            else:
                await asyncio.sleep(every)

    async def _post(self, **fields: bool) -> float:
        """Returns how often the service wants a beat, in seconds."""
        answer = await self._link.post("/v1/heartbeat", json.dumps({"worker": self._worker, **fields}).encode())
        terms = re.findall(r"([\d.]+)(ms|[hms])", answer.get("every", ""))
        return sum(float(amount) * SECONDS[unit] for amount, unit in terms)
