package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/server/servertest"
)

func TestAnImportStoppedByABadLineCanBeCompleted(t *testing.T) {
	o := newOperator(t)
	// The first window ends in the middle of its turns: all begin before any ends.
	const textSize = 200 << 10
	var begins, ends strings.Builder
	for i := range importWindow/textSize + 4 {
		ids := fmt.Sprintf(`"session":"chat-1","turn":"%d","attempt":"a","time":"2027-01-02T10:00:00Z"`, i)
		fmt.Fprintf(&begins, `{"type":"response.ended",%s,"response":"r","stop":"stop","text":%q}`+"\n", ids, strings.Repeat("x", textSize))
		fmt.Fprintf(&ends, `{"type":"attempt.ended",%s,"status":"ok"}`+"\n", ids)
	}
	o.fails(exitFailed, begins.String()+"{oops}\n"+ends.String(), []string{"import", "-"}, "not valid JSON", "safe to run import again")

	whole := begins.String() + ends.String()
	o.pipe(whole, "import", "-")
	o.same("the turns", verdictsOf(t, o.run("turns", "--all", "--json")), verdictsOf(t, o.pipe(whole, "replay", "--json", "-")))
}

func TestTurnThatClosesWithThousandsOfInputsRestores(t *testing.T) {
	from := newOperator(t)
	to := operator{t, servertest.Start(t, servertest.Options{}).NATSURL()}
	var turn strings.Builder
	add := func(members string) { fmt.Fprintf(&turn, `{"session":"s","turn":"t",%s}`+"\n", members) }
	add(`"type":"turn.started"`)
	for i := range 2500 {
		add(fmt.Sprintf(`"type":"input.added","input":"message-%d"`, i))
	}
	add(`"type":"send.finished","send":"s1","final":true,"status":"delivered"`)
	from.pipe(turn.String(), "publish", "-")
	exported := from.run("export")
	if requeued := strings.Count(exported, `"kind":"requeue"`); requeued != 2500 {
		t.Fatalf("the export has %d requeues", requeued)
	}
	to.pipe(exported, "import", "-")
	to.same("the turn", verdictsOf(t, to.run("turns", "--json")), verdictsOf(t, from.run("turns", "--json")))
	to.says(to.pipe(exported, "import", "-"), "Stored 0 events; 2502 there already")
}
