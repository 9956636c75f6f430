package api_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

func (f *fixture) subscribe(subject string) *nats.Subscription {
	f.t.Helper()
	sub, err := f.conn.SubscribeSync(subject)
	if err != nil {
		f.t.Fatal(err)
	}
	return sub
}

func (f *fixture) next(sub *nats.Subscription) string {
	f.t.Helper()
	msg, err := sub.NextMsg(proctest.Patience)
	if err != nil {
		f.t.Fatalf("%s: %v", sub.Subject, err)
	}
	return string(msg.Data)
}

func (f *fixture) publish(subject, reply, body string) {
	f.t.Helper()
	if err := f.conn.PublishMsg(&nats.Msg{Subject: subject, Reply: reply, Data: []byte(body)}); err != nil {
		f.t.Fatal(err)
	}
}

func TestPlainPublishesAreTakenInOrder(t *testing.T) {
	f := start(t)
	decisions := f.subscribe(subjects.Decisions("bot", "", ""))
	for _, fields := range []string{started, answered, ended} {
		f.publish(subjects.Submit("s"), "", lines("s", "t", fields))
	}
	if d := decode[events.Decision](t, f.next(decisions)); d.Code() != "deliver:closing_text" {
		t.Errorf("got %+v", d)
	}
}

func TestServiceDoesNotAnswerOnItsOwnSubjects(t *testing.T) {
	f := start(t)
	forged := subjects.Decisions("bot", "s", "forged")
	decisions := f.subscribe(subjects.Decisions("", "", ""))
	for _, reply := range []string{forged, "turnkeeper.log.0"} {
		for subject, body := range map[string]string{
			"$SRV.PING": "", subjects.Query(events.QueryTurns): "", subjects.Import("s"): "bad", subjects.Submit("s"): lines("s", "t", started),
		} {
			f.publish(subject, reply, body)
			f.request(subject, body)
		}
	}
	f.ok(f.request(subjects.Submit("s"), lines("s", "t", answered, ended)))
	if d := decode[events.Decision](t, f.next(decisions)); d.Kind != events.Deliver {
		t.Errorf("the first thing on the decision subjects was %+v", d)
	}
	f.Restart() // It would refuse a log that held anything but commits.
	f.ok(f.Get("/v1/sessions/s/turns/t"))
}

func TestWaitingStreamQueryHoldsUpNoOther(t *testing.T) {
	f := start(t)
	stream := subjects.Query(events.QueryStream)
	now := decode[events.StreamPage](t, f.ok(f.request(stream, `{"cursor":"now"}`))).Next
	waiting := f.subscribe(f.conn.NewInbox())
	f.publish(stream, waiting.Subject, fmt.Sprintf(`{"cursor":%q,"wait":"30s"}`, now))
	f.ok(f.request(stream, ``))
	f.ok(f.Post("/v1/events", lines("s", "t", started)))
	if page := decode[events.StreamPage](t, f.next(waiting)); len(page.Records) == 0 {
		t.Error("the waiting query ended before the event came")
	}
}

func TestAnswerPastMaxPayloadIsTooLarge(t *testing.T) {
	f := start(t)
	f.ok(f.Post("/v1/events", lines("s", "t", started, claimed, delivered)))
	for batch := range 4 {
		var refused []string
		for n := range 600 {
			refused = append(refused, fmt.Sprintf(`"type":"send.started","send":"%0256d","final":true,"text":"Again."`, batch*600+n))
		}
		f.ok(f.Post("/v1/events", lines("s", "t", refused...)))
	}
	f.refusedWith(events.ErrTooLarge, "over HTTP")(f.request(subjects.Query(events.QueryTurn), `{"session":"s","turn":"t"}`))
	f.ok(f.Get("/v1/sessions/s/turns/t"))
}

func TestDiscoveryListsEndpointsAndTheirTotals(t *testing.T) {
	f := start(t)
	f.ok(f.request(subjects.Submit("s"), lines("s", "t", started)))
	f.request(subjects.Submit("s"), "{")
	var info micro.Info
	if err := json.Unmarshal([]byte(f.ok(f.request("$SRV.INFO", ""))), &info); err != nil || len(info.Endpoints) != 11 {
		t.Fatalf("got %+v, %v", info, err)
	}
	proctest.Eventually(t, func() error {
		var stats micro.Stats
		if err := json.Unmarshal([]byte(f.ok(f.request("$SRV.STATS.turnkeeper."+info.ID, ""))), &stats); err != nil {
			return err
		}
		if submit := stats.Endpoints[0]; submit.NumRequests != 2 || submit.NumErrors != 1 || submit.LastError != "invalid_json" {
			return fmt.Errorf("the totals are %+v", submit)
		}
		return nil
	})
}
