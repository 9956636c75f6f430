package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	eventBytes = 300
	idBytes    = 16
	// opening is how many events there are up to the first response.started.
	opening = 3
	// untilProgress is how many of a turn's events leave it open after its progress message.
	untilProgress = 10
)

// script is the turn that every row uses: a command, a progress message and an
// empty answer, which closes it as delivered.
var script = [...]events.Event{
	{Type: events.TurnStarted, Mode: events.ModeToolOnly, Chat: events.ChatGroup},
	{Type: events.AttemptStarted, Attempt: "a1", Model: "model-1"},
	{Type: events.ResponseStarted, Attempt: "a1", Response: "r1"},
	{Type: events.ResponseEnded, Attempt: "a1", Response: "r1", Stop: events.StopToolUse, Calls: new(1), Usage: usage},
	{Type: events.ToolStarted, Attempt: "a1", Call: "c1", Name: "exec"},
	{Type: events.ToolFinished, Attempt: "a1", Call: "c1", Status: events.StatusOK},
	{Type: events.ResponseStarted, Attempt: "a1", Response: "r2"},
	{Type: events.ResponseEnded, Attempt: "a1", Response: "r2", Stop: events.StopToolUse, Calls: new(1), Usage: usage},
	{Type: events.SendStarted, Attempt: "a1", Send: "c2", Final: new(false), Text: "The run has started, and I will report back."},
	{Type: events.SendFinished, Attempt: "a1", Send: "c2", Status: events.StatusDelivered},
	{Type: events.ResponseEnded, Attempt: "a1", Response: "r3", Stop: events.StopStop, Usage: usage},
	{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusOK},
}

var usage = events.Usage{InputTokens: 2400, OutputTokens: 60}

// closing is in the answer to a turn's last event, from either system.
var closing = []byte(events.ReasonProgressLast)

// noise pads events with letters that compress no better than a chat does.
var noise = func() []byte {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, 4<<20)
	for i := range text {
		text[i] = "etaoinshrdlu    "[random.IntN(16)]
	}
	return text
}()

// turn is the script as JSON Lines. Making the next one rewrites it in place, so
// that the load generator leaves the processors to the server. Each has random
// ids and a session of its own, which is the hardest case for an index.
type turn struct {
	id    string // of both the session and the turn
	body  []byte
	lines [len(script)][]byte
	// These are parts of body.
	ids, pads, metas [][]byte
}

func newTurn() *turn {
	const open, end = `{"note":"`, `"}`
	blank := strings.Repeat("#", idBytes)
	t := new(turn)
	for _, e := range script {
		e.Session, e.Turn, e.Meta = blank, blank, []byte(open+end)
		bare, _ := events.Marshal(e) // The script is constant, and it encodes.
		e.Meta = []byte(open + strings.Repeat(" ", eventBytes-len(bare)) + end)
		t.body, _ = events.Append(t.body, e)
		t.body = append(t.body, '\n')
	}
	for i := range t.lines {
		line := t.body[i*(eventBytes+1):][:eventBytes]
		_, pad, _ := bytes.Cut(line[:eventBytes-len(end+"}")], []byte(open))
		meta := line[eventBytes-len(open+end+"}")-len(pad) : eventBytes-1]
		t.lines[i] = line
		for _, field := range []string{`"session":"`, `"turn":"`} {
			_, id, _ := bytes.Cut(line, []byte(field))
			t.ids = append(t.ids, id[:idBytes])
		}
		t.metas, t.pads = append(t.metas, meta), append(t.pads, pad)
	}
	return t
}

// renew makes t a turn that has not been seen before.
func (t *turn) renew() {
	t.id = hex.EncodeToString(binary.BigEndian.AppendUint64(nil, rand.Uint64()))
	for _, id := range t.ids {
		copy(id, t.id)
	}
	for _, pad := range t.pads {
		copy(pad, noise[rand.IntN(len(noise)-eventBytes):])
	}
}

// event returns the ith event as a value, which is good until the next renew.
func (t *turn) event(i int) events.Event {
	e := script[i]
	e.Session, e.Turn, e.Meta = t.id, t.id, t.metas[i]
	return e
}

// work returns the ith event that may follow the opening, in round after round of
// response.started, response.ended, tool.started and tool.finished.
func (t *turn) work(i int) events.Event {
	e, round := t.event(opening-1+i%4), fmt.Sprint(i/4)
	if e.Response != "" {
		e.Response = round
	} else {
		e.Call = round
	}
	return e
}

// prefix returns the first n events as one body.
func (t *turn) prefix(n int) []byte { return t.body[:n*(eventBytes+1)] }
