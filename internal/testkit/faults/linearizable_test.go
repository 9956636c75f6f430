//go:build faults && linux

package faults

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

type operation string

const (
	opClaim   operation = "claim"   // returns whether it was granted
	opFail    operation = "fail"    // the granted send failed
	opDeliver operation = "deliver" // the granted send arrived
	opRead    operation = "read"    // returns the turn's delivery
)

// replyModel is one turn's right to reply: a lock that a failed send frees and
// a delivered one keeps for good.
var replyModel = porcupine.Model{
	Init: func() any { return events.DeliveryMissing },
	Step: func(state, input, output any) (bool, any) {
		switch input {
		case opClaim:
			if state == events.DeliveryMissing {
				return output == true, events.DeliveryPending
			}
			return output == false, state
		case opFail:
			return state == events.DeliveryPending, events.DeliveryMissing
		case opDeliver:
			return state == events.DeliveryPending, events.DeliveryDelivered
		default:
			return output == state, state
		}
	},
}

func TestModelRejectsTwoGrants(t *testing.T) {
	if porcupine.CheckOperations(replyModel, []porcupine.Operation{
		{Input: opClaim, Output: true, Call: 1, Return: 3}, {Input: opClaim, Output: true, Call: 2, Return: 4},
	}) {
		t.Error("the model lets two replies through")
	}
}

func TestRacingClaimsAreLinearizable(t *testing.T) {
	c := startCluster(t, "")
	var conns []*nats.Conn
	for range 4 {
		conns = append(conns, c.connect("runtime"))
	}
	var turns, operations atomic.Int64
	var stopped atomic.Bool
	var racing sync.WaitGroup
	defer func() {
		stopped.Store(true)
		racing.Wait()
		t.Logf("%d operations on %d turns were checked", operations.Load(), turns.Load())
	}()
	for range partitions {
		racing.Go(func() {
			for !stopped.Load() && !t.Failed() {
				history := race(t, conns, events.Key{Session: fmt.Sprint("chat-", turns.Add(1)), Turn: "t"})
				operations.Add(int64(len(history)))
				if !t.Failed() && !porcupine.CheckOperations(replyModel, history) {
					t.Errorf("no order of these operations is legal: %+v", history)
				}
			}
		})
	}
	moreTurns := func() {
		target := turns.Load() + sized[int64](30, 100)
		proctest.Eventually(t, func() error {
			if turns.Load() < target && !t.Failed() {
				return fmt.Errorf("only %d turns have run", turns.Load())
			}
			return nil
		})
	}
	for _, instance := range c.instances[:sized(1, nodes)] {
		moreTurns()
		instance.Signal(syscall.SIGSTOP)
		moreTurns()
		instance.Signal(syscall.SIGCONT)
		moreTurns()
		instance.Restart()
		c.awaitBalance()
	}
	moreTurns()
}

// race has each connection claim a turn's reply a few times, and returns what each saw.
func race(t *testing.T, conns []*nats.Conn, key events.Key) (history []porcupine.Operation) {
	if _, err := submit(conns[0], key, events.Event{Type: events.TurnStarted}, events.Event{Type: events.AttemptStarted, Attempt: "a"}); err != nil {
		t.Error(err)
		return nil
	}
	const rounds = 3
	began := time.Now()
	var mu sync.Mutex
	var workers sync.WaitGroup
	for worker, conn := range conns {
		do := func(op operation, e events.Event) any {
			call := time.Since(began)
			output, err := perform(conn, key, op, e)
			if err != nil {
				t.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			history = append(history, porcupine.Operation{
				ClientId: worker, Input: op, Output: output, Call: int64(call), Return: int64(time.Since(began)),
			})
			return output
		}
		workers.Go(func() {
			for round := range rounds {
				id := fmt.Sprint(worker, "-", round)
				if do(opClaim, events.Event{Type: events.SendStarted, Send: id, Final: new(true), Text: id}) == true {
					op, status := opFail, events.StatusFailed
					if round == rounds-1 {
						op, status = opDeliver, events.StatusDelivered
					}
					do(op, events.Event{Type: events.SendFinished, Send: id, Status: status})
				}
				do(opRead, events.Event{})
			}
		})
	}
	workers.Wait()
	return history
}

func perform(conn *nats.Conn, key events.Key, op operation, e events.Event) (any, error) {
	if op == opRead {
		turn, err := readTurn(conn, key)
		return turn.Delivery, err
	}
	answer, err := submit(conn, key, e)
	return slices.Contains(answer.Granted, e.Send), err
}
