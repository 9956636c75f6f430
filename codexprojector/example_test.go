package codexprojector_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/turnkeeper/turnkeeper/codexprojector"
)

// The shell's item comes after the message's, but before the same boundary, so
// the two are calls of one response.
func ExampleWire() {
	const trace = `{"method":"turn/started","params":{"threadId":"s","turn":{"id":"t"}}}
{"method":"item/completed","params":{"threadId":"s","turnId":"t","item":{"type":"dynamicToolCall","id":"note","tool":"message","arguments":{"message":"On it.","final":false}}}}
{"method":"item/completed","params":{"threadId":"s","turnId":"t","item":{"type":"commandExecution","id":"shell"}}}
{"method":"thread/tokenUsage/updated","params":{"threadId":"s","turnId":"t"}}
{"method":"thread/tokenUsage/updated","params":{"threadId":"s","turnId":"t"}}
{"method":"turn/completed","params":{"threadId":"s","turn":{"id":"t","status":"completed"}}}`

	wire := codexprojector.NewWire(codexprojector.Options{})
	for line := range strings.Lines(trace) {
		caused, err := wire.Translate([]byte(line))
		if err != nil {
			log.Fatal(err)
		}
		for _, e := range caused {
			fmt.Println(strings.Join(strings.Fields(fmt.Sprintln(e.Type, e.Response, e.Send, e.Call, e.Status, e.Stop)), " "))
		}
	}
	// Output:
	// turn.started
	// attempt.started
	// response.started r1
	// send.started r1 note
	// send.finished note delivered
	// tool.started r1 shell
	// tool.finished shell ok
	// response.ended r1 tool_use
	// response.started r2
	// response.ended r2 stop
	// attempt.ended ok
}
