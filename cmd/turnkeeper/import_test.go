package main

import (
	"fmt"
	"strings"
	"testing"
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
