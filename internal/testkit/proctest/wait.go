// Package proctest runs programs for tests, the built service among them, and
// talks to them. It does not import the service.
package proctest

import (
	"testing"
	"time"
)

// Patience bounds every wait. It is long because test machines are busy.
const Patience = time.Minute

// Eventually waits until check passes, and fails the test with its last error if
// it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", Patience, err)
		}
	}
}
