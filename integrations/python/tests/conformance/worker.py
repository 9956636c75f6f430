"""The conformance suite's worker: python worker.py plain|openai_agents|langchain

testdata/conformance/README.md has its protocol.
"""

import asyncio
import importlib
import json
import sys

import aiohttp
from world import World

from turnkeeper import Bot, Chat, Client, Message


def say(**line):
    print(json.dumps(line), flush=True)


def make_bot(command, world, make_agent):
    options = command["bot"]
    drafts = {"edit": world.edit, "delete": world.delete} if options["stream"] else {}
    return Bot(
        options["runtime"],
        Chat(world.post, **drafts, find=world.find if options["find"] else None, limit=options["limit"]),
        make_agent(world),
        client=Client(command["http"], claim_timeout=options["claim_timeout_ms"] / 1000),
        mode=options["mode"],
        notice=options["notice"],
        status=options["status"],
        edit_every=options["edit_every_ms"] / 1000,
        on_alert=lambda decision: say(alert=f"{decision['kind']}:{decision['reason']}"),
    )


async def take(call, command):
    message = Message(command["session"], command["id"], command["text"], optional=command.get("optional", False))
    say(result=await call(message))


async def main(make_agent):
    async with aiohttp.ClientSession() as http, asyncio.TaskGroup() as tasks:
        while line := await asyncio.to_thread(sys.stdin.readline):
            command = json.loads(line)
            match command["do"]:
                case "open":
                    bot = make_bot(command, World(http, command["world"]), make_agent)
                    bot.start()
                    say(opened=True)
                case "message":
                    tasks.create_task(take(bot.handle, command))
                case "steer":
                    tasks.create_task(take(bot.steer, command))
                case "stop":
                    tasks.create_task(bot.stop(command["session"]))
                case "close":
                    await bot.close()
                    say(closed=True)


if __name__ == "__main__":
    asyncio.run(main(importlib.import_module(f"with_{sys.argv[1]}").make_agent))
