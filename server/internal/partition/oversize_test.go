package partition_test

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
)

var swollen, bystander = events.Key{Session: "s", Turn: "swollen"}, events.Key{Session: "s", Turn: "bystander"}

// withSwollenTurn returns a leader with two open turns. One has more unconsumed
// inputs than a commit has room to requeue.
func withSwollenTurn(t *testing.T) *node {
	n := soundLeader(swollen, bystander)
	n.do(swollen, events.Event{Type: events.TurnStarted})
	n.do(bystander, events.Event{Type: events.TurnStarted})
	noise, id := rand.NewChaCha8([32]byte{}), make([]byte, events.MaxIDBytes*3/4)
	for range 6 {
		inputs := make([]events.Event, 1000)
		for i := range inputs {
			_, _ = noise.Read(id)
			inputs[i] = events.Event{Type: events.InputAdded, Input: base64.StdEncoding.EncodeToString(id)}
		}
		refusal := n.do(swollen, inputs...)
		if n.commit(); *refusal != nil {
			t.Fatal(*refusal)
		}
	}
	return n
}

// do adds a request to the draft. The commit fills in the error that it returns.
func (n *node) do(key events.Key, request ...events.Event) *error {
	for i := range request {
		request[i].Session, request[i].Turn = key.Session, key.Turn
	}
	refusal := new(error)
	n.p.Do(n.ctx, n.now, partition.Job{Events: request, Done: func(_ partition.Result, err error) { *refusal = err }})
	return refusal
}

func (n *node) closed(key events.Key) bool { return !n.recover(n.p.Seq(), key)[key].Open() }

func TestRequestTooLargeForACommitIsRefusedAlone(t *testing.T) {
	n := withSwollenTurn(t)
	reply := events.Event{Type: events.SendFinished, Send: "s", Final: new(true), Status: events.StatusDelivered}
	small, large := n.do(bystander, reply), n.do(swollen, reply)
	if n.commit(); *small != nil || !errors.Is(*large, events.ErrTooLarge) || !n.closed(bystander) || n.closed(swollen) {
		t.Fatalf("the small request got %v, and the large one %v", *small, *large)
	}
	cancelled := n.do(swollen, events.Event{Type: events.TurnCancelled})
	if n.commit(); *cancelled != nil || !n.closed(swollen) {
		t.Fatalf("cancelling the turn gave %v", *cancelled)
	}
}

func TestTimerTooLargeForACommitHoldsUpNoOther(t *testing.T) {
	n := withSwollenTurn(t)
	n.now = n.now.Add(100 * time.Hour)
	for range 5 {
		activity := n.do(bystander, events.Event{Type: events.Activity})
		n.p.Fire(n.ctx, n.now)
		if n.commit(); *activity != nil {
			t.Fatal(*activity)
		}
	}
	if _, timers := n.p.NextTimer(); timers || !n.closed(bystander) {
		t.Fatal("the timers have not run out")
	}
}
