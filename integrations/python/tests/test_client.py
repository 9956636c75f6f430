import asyncio

import pytest
from fakes import closed, eventually

from turnkeeper import Client, Dropped, ServiceError, Turn


async def nowhere(_):
    return "1"


async def test_a_turn_by_hand(client, session):
    turn = Turn(client, session, "m1")
    turn.start(session, labels={"team": "a"})
    attempt = await turn.start_attempt(model="toy")
    assert await attempt.next()
    attempt.responded(calls=1)
    assert (await turn.send("Hello.", nowhere, final=True, attempt=attempt)).status == "delivered"
    assert not await attempt.next()
    attempt.end()

    assert (await closed(client, session))["outcome"] == "delivered"
    again = await turn.send("Hello.", nowhere, final=True)
    assert (again.status, again.refusal["reason"]) == ("suppressed", "already_sent")
    assert (await client.counts(session=session, label=["team=a"], open=False))["models"] == {"toy": 1}


@pytest.mark.parametrize("id", [".", "..", "a/b?c#d%20e f", "чат 😀"])
async def test_any_id_can_be_read_back(client, session, id):
    Turn(client, session, id).start(session)
    await client.flush()
    assert (await client.get(session, id))["turn"] == id
    assert (await client.log(session, id))[0]["type"] == "turn.started"


async def test_lists_go_past_one_page(client, session):
    for number in range(120):
        Turn(client, session, str(number)).start(session)
    await client.flush()
    assert len({turn["turn"] async for turn in client.turns(session=session)}) == 120


async def test_a_refused_query_has_its_code(client, session):
    with pytest.raises(ServiceError) as refusal:
        await client.get(session, "absent")
    assert refusal.value.code == "not_found"


async def test_a_bad_event_is_dropped_and_the_rest_are_stored(client, session, errors):
    turn = Turn(client, session, "m1")
    turn.start(session)
    turn.report("input.added")
    turn.report("activity", meta={"not": object()})
    turn.report("activity", meta={"huge": "x" * 600_000})
    Turn(client, session, "never-started").report("activity")
    turn.report("input.added", input="half a pair \ud83d")
    await client.flush()

    assert [type(error) for error in errors] == [Dropped] * 4
    assert {error.cause.code for error in errors[2:]} == {"invalid_event", "unknown_turn"}
    assert (await client.get(session, "m1"))["events"] == 2


async def test_events_wait_out_an_outage_in_order(own_service, session):
    service = own_service()
    service.kill()
    async with Client(service.url, claim_timeout=600) as client:
        turn = Turn(client, session, "m1")
        turn.start(session)
        for number in range(300):
            turn.report("input.added", input=str(number), meta={"pad": "x" * 4000})
        assert (await turn.send("Hello.", nowhere, final=False)).status == "delivered"
        assert client.is_down()

        await asyncio.to_thread(service.start)
        await client.flush()
        assert not client.is_down()
        inputs = [record["input"] for record in await client.log(session, "m1") if record["type"] == "input.added"]
        assert inputs == [str(number) for number in range(300)]


async def test_a_full_buffer_sheds_whole_turns(own_service, session, errors):
    service = own_service()
    service.kill()
    async with Client(service.url, max_buffered=4000, on_error=errors.append) as client:
        for number in range(20):
            turn = Turn(client, session, str(number))
            turn.start(session)
            turn.cancel()
        await asyncio.to_thread(service.start)
        await client.flush()
        kept = [turn["outcome"] async for turn in client.turns(session=session)]
    assert set(kept) == {"cancelled"}
    assert 0 < len(errors) == 20 - len(kept)


async def test_the_token_is_sent_and_a_wrong_one_is_named(own_service, session, errors):
    service = own_service("--auth-token", "invented")
    async with Client(service.url, token="invented") as client:
        assert await client.submit(Turn(client, session, "m1").event("turn.started"))
    async with Client(service.url, token="wrong", on_error=errors.append) as client:
        client.listen(session, print)
        await eventually(lambda: errors)
    assert errors[0].code == "unauthorized"


async def test_a_close_in_an_outage_says_what_was_lost(own_service, session, errors):
    service = own_service()
    service.kill()
    client = Client(service.url, on_error=errors.append)
    Turn(client, session, "m1").start(session)
    await client.close(timeout=0.1)
    assert "1 events" in str(errors[0])


def test_a_url_without_http_is_refused():
    with pytest.raises(ValueError, match="must look like"):
        Client("nats://127.0.0.1:4222")
