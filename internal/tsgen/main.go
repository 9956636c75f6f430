// Command tsgen writes the TypeScript client's types and constants from the Go
// events package. Run it with `go generate ./internal/tsgen`.
package main

//go:generate go run .

import (
	"fmt"
	"os"
)

// Both paths are relative to this folder.
const (
	source = "../../events"
	target = "../../integrations/client/src/wire.ts"
)

func main() {
	code, err := generate(source)
	if err == nil {
		err = os.WriteFile(target, code, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "tsgen:", err)
		os.Exit(1)
	}
}
