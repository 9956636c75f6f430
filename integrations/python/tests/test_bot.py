"""What the conformance suite cannot reach."""

import asyncio
import sys
import time

import pytest
from fakes import closed, eventually

from turnkeeper import Bot, Chat, Client, Message, NotSent, Retryable, To


def answering(text=None, *, before=None):
    async def agent(run):
        await run.next()
        if before:
            await before(run)
        run.responded(text or f"Re: {run.message.text}")

    return agent


async def test_a_sessions_messages_are_answered_in_order(make_bot, chat, session):
    running = []

    async def alone(run):
        running.append(run)
        await asyncio.sleep(0.02)
        assert running == [run]
        running.clear()

    bot = make_bot(answering(before=alone))
    results = await asyncio.gather(*(bot.handle(Message(session, number, str(number))) for number in range(5)))
    assert results == ["handled"] * 5
    assert (await closed(bot.client, session, "4"))["outcome"] == "delivered"
    assert chat.shown == [f"Re: {number}" for number in range(5)]


async def test_a_stop_ends_the_queued_turns_and_spares_the_next(make_bot, chat, session):
    started = asyncio.Event()

    async def hang(run):
        started.set()
        if run.message.id != "m3":
            await asyncio.Event().wait()

    bot = make_bot(answering(before=hang))
    waiting = asyncio.gather(bot.handle(Message(session, "m1", "one")), bot.handle(Message(session, "m2", "two")))
    await started.wait()
    await asyncio.gather(bot.stop(session), bot.handle(Message(session, "m3", "three")), waiting)
    outcomes = [(await closed(bot.client, session, turn))["outcome"] for turn in ("m1", "m2", "m3")]
    assert (outcomes, chat.shown) == (["cancelled", "cancelled", "delivered"], ["Re: three"])


async def test_the_reply_goes_to_the_messages_address(make_bot, chat, session):
    bot = make_bot(answering("Hello."))
    await bot.handle(Message(session, 7, "Hi", address=42))
    await closed(bot.client, session, "7")
    assert chat.posts == [To(session, "42")]


async def test_a_webhook_that_is_cancelled_does_not_end_the_turn(make_bot, chat, session):
    started, go = asyncio.Event(), asyncio.Event()

    async def wait(_):
        started.set()
        await go.wait()

    bot = make_bot(answering("Hello.", before=wait))
    webhook = asyncio.create_task(bot.handle(Message(session, "m1", "Hi")))
    await started.wait()
    webhook.cancel()
    go.set()
    await closed(bot.client, session)
    assert chat.shown == ["Hello."]


@pytest.mark.parametrize("word", ["word ", "\x01\x02\x03 "])
async def test_an_answer_too_long_for_the_log_arrives_whole(make_bot, chat, session, word):
    answer = (word * 70_000).strip()
    bot = make_bot(answering(answer), limit=40_000)
    await bot.handle(Message(session, "m1", "Hi"))
    assert (await closed(bot.client, session))["outcome"] == "delivered"
    assert " ".join(chat.shown) == answer


async def test_a_service_that_refuses_the_turn_does_not_cost_the_answer(make_bot, chat, session, errors):
    bot = make_bot(answering("Hello."), policy="absent")
    await bot.handle(Message(session, "m1", "Hi"))
    assert chat.shown == ["Hello."]
    assert errors[0].cause.code == "unknown_policy"


async def test_a_busy_chat_is_tried_again_in_an_outage(make_bot, own_service, chat, session):
    service = own_service()
    service.kill()
    chat.faults.append(NotSent(retry_after=0.05))
    bot = make_bot(answering("Hello."), url=service.url)
    await bot.handle(Message(session, "m1", "Hi"))
    assert chat.shown == ["Hello."]
    await asyncio.to_thread(service.start)
    assert (await closed(bot.client, session))["outcome"] == "delivered"
    assert chat.shown == ["Hello."]


async def test_a_service_lost_just_after_its_deliver_does_not_hold_the_answer(make_bot, own_service, chat, session):
    service = own_service()

    async def agent(run):
        await answering("Hello.")(run)
        carry_out = bot._carry_out
        bot._carry_out = lambda *decision: (service.kill(), carry_out(*decision))[1]

    bot = make_bot(agent, url=service.url)
    await bot.handle(Message(session, "m1", "Hi"))
    await eventually(lambda: chat.shown)
    del bot._carry_out
    await asyncio.to_thread(service.start)
    assert ((await closed(bot.client, session))["outcome"], chat.shown) == ("delivered", ["Hello."])


async def test_a_recovery_that_waits_out_an_outage_holds_up_no_other_message(make_bot, own_service, chat, session):
    service = own_service()

    async def agent(run):
        if run.purpose == "main" and run.message.id == "m1":
            carry_out = bot._carry_out
            bot._carry_out = lambda *decision: (service.kill(), carry_out(*decision))[1]
            raise Retryable
        await answering()(run)

    bot = make_bot(agent, url=service.url)
    await bot.handle(Message(session, "m1", "one"))
    del bot._carry_out
    await bot.handle(Message(session, "m2", "two"))
    assert chat.shown == ["Re: two"]
    await asyncio.to_thread(service.start)
    await closed(bot.client, session)
    assert chat.shown == ["Re: two", "Re: one"]


async def test_a_stop_in_an_outage_ends_a_turn_that_waits_for_the_service(make_bot, own_service, chat, session):
    service = own_service()
    service.kill()

    async def silent_at_first(run):
        await run.next()
        run.responded("" if run.purpose == "main" else "Too late.")

    bot = make_bot(silent_at_first, url=service.url)
    await bot.handle(Message(session, "m1", "Hi"))
    await asyncio.sleep(0.05)
    await bot.stop(session)
    await asyncio.to_thread(service.start)
    assert ((await closed(bot.client, session))["outcome"], chat.shown) == ("cancelled", [])


async def test_a_tool_that_blocks_the_event_loop_is_not_taken_for_a_crash(make_bot, own_service, chat, session):
    async def block(run):
        async with run.tool("compile"):
            time.sleep(5)  # noqa: ASYNC251

    bot = make_bot(answering("Built.", before=block), url=own_service("--worker-timeout", "3s").url)
    await bot.handle(Message(session, "m1", "Build it"))
    turn = await closed(bot.client, session)
    assert (chat.shown, len(turn["attempts"])) == (["Built."], 1)


async def test_what_a_close_leaves_goes_to_another_worker(make_bot, chat, session):
    started = asyncio.Event()

    async def hang(_):
        started.set()
        await asyncio.Event().wait()

    first, second = make_bot(answering(before=hang)), make_bot(answering("Hello."))
    handling = asyncio.create_task(first.handle(Message(session, "m1", "Hi")))
    await started.wait()
    await first.close(timeout=0)
    await handling
    await closed(second.client, session)
    assert chat.shown == ["Hello."]


DOOMED = """
import asyncio, sys
from turnkeeper import Bot, Chat, Client, Message

async def hang(*_):
    await asyncio.Event().wait()

async def main(url, session, keep):
    bot = Bot(session, Chat(hang), hang, client=Client(url, claim_timeout=30), keep_input=keep == "True")
    await asyncio.gather(bot.handle(Message(session, "m1", "one")), bot.handle(Message(session, "m2", "two")))

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize(("keep", "second"), [(True, "Re: two"), (False, "Sorry.")])
async def test_a_queued_message_after_a_kill(make_bot, own_service, chat, session, keep, second):
    service = own_service("--worker-timeout", "3s")
    bot = make_bot(answering(), url=service.url, keep_input=keep)

    async def queued():
        return any([turn["phase"] == "queued" async for turn in bot.client.turns(session=session)])

    doomed = await asyncio.create_subprocess_exec(sys.executable, "-c", DOOMED, service.url, session, str(keep))
    try:
        await eventually(queued)
    finally:
        doomed.kill()
        await doomed.wait()
    await closed(bot.client, session, "m1")
    await closed(bot.client, session, "m2")
    assert len(chat.shown) == 2
    assert second in chat.shown
    assert ("meta" in (await bot.client.log(session, "m2"))[0]) == keep


def test_mistakes_are_named_at_once(chat):
    def blocking(to, text): ...

    with pytest.raises(TypeError, match="async def"):
        Chat(blocking)
    with pytest.raises(ValueError, match="limit"):
        Chat(chat.post, limit=0)
    with pytest.raises(ValueError, match="id"):
        Message("chat", "", "Hi")
    with pytest.raises(ValueError, match="mode"):
        Bot("bot", Chat(chat.post), answering(), mode="auto", client=Client("http://127.0.0.1:1"))
