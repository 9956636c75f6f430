package api

import (
	"bytes"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
)

func TestOnlyLargeBodiesWaitToBeParsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := New(nil, prometheus.NewRegistry(), zap.NewNop())
		for range cap(a.parsing) {
			a.parsing <- struct{}{}
		}
		small := []byte(`{"type":"activity","session":"s","turn":"t"}`)
		if _, err := a.parse(small); err != nil {
			t.Fatal(err)
		}
		parsed := make(chan error, 1)
		go func() {
			_, err := a.parse(bytes.Repeat(small, smallBody))
			parsed <- err
		}()
		if synctest.Wait(); len(parsed) > 0 {
			t.Fatal("a large body did not wait")
		}
		<-a.parsing
		if err := <-parsed; err != nil {
			t.Fatal(err)
		}
	})
}
