"""A real service, and stand-ins for the chat and the model's provider."""

import asyncio
import inspect
import json
import os
import socket
import subprocess
import time
import urllib.request
from dataclasses import dataclass, field

from aiohttp import web

from turnkeeper import Chat

PATIENCE = float(os.environ.get("TURNKEEPER_PATIENCE", "60"))


async def eventually(check):
    """Polls until `check` gives something true. The limit is only there to end a test that has failed."""
    async with asyncio.timeout(PATIENCE):
        while True:
            result = check()
            if result := (await result if inspect.isawaitable(result) else result):
                return result
            await asyncio.sleep(0.02)


async def closed(client, session, turn="m1"):
    """Returns the turn once it has an outcome, and nothing of it is pending."""

    async def check():
        await client.flush(session)
        view = await client.get(session, turn, wait=True)
        # A worker that is gone never acts on its cancel.
        owed = [decision for decision in view["decisions"] if decision.get("pending") and decision["kind"] != "cancel"]
        return view["outcome"] and not owed and view

    return await eventually(check)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


class Service:
    """A `turnkeeper serve` that can be killed, and started again on the same port and folder."""

    def __init__(self, folder, flags):
        address = free_address()
        self.url, self.folder = f"http://{address}", folder
        self.command = [os.environ["TURNKEEPER_BIN"], "serve", "--log-level", "error", "--http", address]
        self.command += ["--nats-listen", free_address(), *flags]

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=self.folder, env={"HOME": str(self.folder)})
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return urllib.request.urlopen(f"{self.url}/readyz").close()
            except OSError:
                time.sleep(0.02)
        raise RuntimeError("the service did not start")

    def kill(self):
        self.process.kill()
        self.process.wait()


class FakeChat:
    def __init__(self):
        self.messages, self.ever, self.posts, self.faults = {}, [], [], []

    @property
    def shown(self):
        return list(self.messages.values())

    def functions(self, drafts, limit):
        return Chat(self.post, self.edit, self.delete, limit=limit) if drafts else Chat(self.post, limit=limit)

    async def post(self, to, text):
        if self.faults:
            raise self.faults.pop(0)
        self.posts.append(to)
        await self.edit(to, str(len(self.posts)), text)
        return len(self.posts)

    async def edit(self, _, receipt, text):
        self.messages[receipt] = text
        self.ever.append(text)

    async def delete(self, _, receipt):
        del self.messages[receipt]


@dataclass
class Reply:
    """One response of the scripted model. A call is a tool's name, or a name and its arguments."""

    text: str = ""
    calls: list = field(default_factory=list)
    status: int = 200
    hold: asyncio.Event | None = None


class Model:
    """Speaks OpenAI's two formats, and like the real one refuses a transcript with a call that has no result."""

    def __init__(self):
        self.script, self.requests = [], []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/v1/{format:.*}", self.answer)
        self.runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self.runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self.runner.cleanup()

    def said_by_user(self, number):
        request = self.requests[number]
        return [item["content"] for item in request.get("messages") or request["input"] if item.get("role") == "user"]

    async def answer(self, request):
        body = await request.json()
        self.requests.append(body)
        number = len(self.requests)
        reply = self.script[number - 1] if number <= len(self.script) and well_formed(body) else Reply(status=400)
        if reply.status != 200:
            return web.json_response({"error": {"message": "refused"}}, status=reply.status)
        named = [(call, {}) if isinstance(call, str) else call for call in reply.calls]
        calls = [(f"call_{number}_{at}", name, json.dumps(given)) for at, (name, given) in enumerate(named)]
        whole, first, last = (as_response if "input" in body else as_completion)(number, reply.text, calls)
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        if body.get("stream"):
            await stream.prepare(request)
            await stream.write(f"data: {json.dumps(first)}\n\n".encode())
        if reply.hold:
            await reply.hold.wait()
        if not body.get("stream"):
            return web.json_response(whole)
        await stream.write(f"data: {json.dumps(last)}\n\ndata: [DONE]\n\n".encode())
        return stream


def well_formed(body):
    items = body.get("messages") or body["input"]
    asked = {call["id"] for item in items for call in item.get("tool_calls", [])}
    asked |= {item["call_id"] for item in items if item.get("type") == "function_call"}
    answered = {item["tool_call_id"] for item in items if "tool_call_id" in item}
    answered |= {item["call_id"] for item in items if item.get("type") == "function_call_output"}
    return asked == answered


def as_completion(number, text, calls):
    listed = [
        {"index": at, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for at, (id, name, arguments) in enumerate(calls)
    ]
    said, finish = {"role": "assistant", "content": text}, "tool_calls" if calls else "stop"

    def completion(**choice):
        return {"id": f"c{number}", "created": 1, "model": "scripted", "choices": [{"index": 0, **choice}]}

    whole = completion(message={**said, "tool_calls": listed}, finish_reason=finish)
    return whole, completion(delta=said), completion(delta={"tool_calls": listed}, finish_reason=finish)


def as_response(number, text, calls):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": f"m{number}", "role": "assistant", "status": "completed", "content": content}
    output = [message] if text else []
    output += [{"type": "function_call", "call_id": id, "name": name, "arguments": given} for id, name, given in calls]
    whole = {"id": f"r{number}", "object": "response", "status": "completed", "output": output}
    return (
        whole,
        {"type": "response.output_text.delta", "delta": text},
        {"type": "response.completed", "response": whole},
    )
