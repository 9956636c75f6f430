"""Measures the time that the client adds to a send: python bench/send.py HTTP_URL [SECONDS]

Each send is a final of the message tool, in a turn of its own, to a chat that takes no time. So the figure holds the
claim's round trip, with the service's write to disk. Give it a service with a scratch data folder.
"""

import asyncio
import itertools
import statistics
import sys
import time
import uuid

from turnkeeper import Bot, Chat, Client, Message, Run, To


async def main(url: str, seconds: str = "4") -> None:
    took: list[float] = []

    async def post(to: To, text: str) -> str:
        return "1"

    async def agent(run: Run) -> None:
        await run.next()
        # A model takes its time, so the events before its response have long been answered.
        await bot.client.flush()
        run.responded(calls=1)
        began = time.perf_counter()
        sent = await run.send("The report is ready, and it has no surprises.", final=True)
        if sent.status == "delivered" and not bot.client.is_down(run.message.session):
            took.append(time.perf_counter() - began)

    async with Bot("bench", Chat(post, limit=4096), agent, client=Client(url, claim_timeout=10)) as bot:
        session, end = str(uuid.uuid4()), time.monotonic() + float(seconds)
        for turns in itertools.count(1):
            await bot.handle(Message(session, str(turns), "Is it ready?"))
            if len(took) != turns:
                sys.exit(f"send {turns} was not granted by the service")
            if time.monotonic() > end:
                break
    print(f"{statistics.median(took) * 1e6:.0f} microseconds at the median ({len(took)} turns)")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
