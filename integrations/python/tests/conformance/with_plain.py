"""A model loop written by hand, on no framework."""

import json

from turnkeeper import Retryable

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("message", "lookup", "save_note")]


def make_agent(world):
    async def complete(run, messages):
        request = {"messages": messages, "stream": True, "tools": TOOLS if run.tools else []}
        text, calls = "", []
        async with world.http.post(f"{world.url}/v1/chat/completions", json=request) as response:
            if response.status == 429 or response.status >= 500:
                raise Retryable(response.status)
            response.raise_for_status()
            async for line in response.content:
                if line.startswith(b"data: {"):
                    delta = json.loads(line[6:])["choices"][0]["delta"]
                    run.stream(delta.get("content", ""))
                    text += delta.get("content", "")
                    calls += [call["function"] for call in delta.get("tool_calls", [])]
        return text, calls

    async def agent(run):
        messages = [{"role": "user", "content": run.instruction or run.message.text}]
        while await run.may_go_on():
            messages += [{"role": "user", "content": steer.text} for steer in run.inputs()]
            if not await run.next():
                return
            text, calls = await complete(run, messages)
            run.responded(text, calls=len(calls))
            if not calls:
                return
            for call in calls:
                if call["name"] == "message":
                    await run.send(**json.loads(call["arguments"]))
                else:
                    async with run.tool(call["name"], "read" if call["name"] == "lookup" else "write"):
                        await world.tool(call["name"])

    return agent
