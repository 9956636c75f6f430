package api

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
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

func TestLargeBodiesInProgressAreBoundedAndSmallOnesNeedNoShare(t *testing.T) {
	var u uploads
	u.limit = 100 << 10
	read := func(size int) (int64, error) {
		var body bytes.Buffer
		share, err := u.read(&body, httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, size))), events.MaxRequestBytes)
		if err == nil && body.Len() != size {
			t.Errorf("read %d bytes of %d", body.Len(), size)
		}
		return share, err
	}
	first, err := read(90 << 10)
	if err != nil {
		t.Fatal(err)
	}
	second, err := read(90 << 10)
	if u.give(second); !errors.Is(err, events.ErrOverloaded) {
		t.Errorf("past the bound: %v", err)
	}
	if share, err := read(smallBody - 1); share != 0 || err != nil {
		t.Errorf("a small body took %d bytes: %v", share, err)
	}
	u.give(first)
	if share, err := read(smallBody); err != nil || u.used.Load() != share {
		t.Errorf("with room again, %d bytes are in use for a share of %d: %v", u.used.Load(), share, err)
	}
}
