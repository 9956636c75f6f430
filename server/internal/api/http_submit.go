package api

import (
	"bytes"
	"context"
	"net/http"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
)

// maxPooledBytes keeps a rare large body from staying in memory.
const maxPooledBytes = 32 << 10

// smallBody is parsed at once. A larger one waits its turn.
const smallBody = 4 << 10

// exchange is the working memory of one POST, reused so that the commonest
// request allocates little beyond what net/http does.
type exchange struct {
	body bytes.Buffer
	// held is the exchange's share of the API's bodyBytes.
	held int64

	answer   events.Answer
	err      error
	answered chan struct{}
	done     func(events.Answer, error)
}

var exchanges = sync.Pool{New: func() any {
	x := &exchange{answered: make(chan struct{}, 1)}
	x.done = func(answer events.Answer, err error) {
		x.answer, x.err = answer, err
		x.answered <- struct{}{}
	}
	return x
}}

// postEvents ignores Content-Type, so that plain curl works. It waits for the
// engine even if the caller has gone, since the events are committed anyway.
func (a *API) postEvents(w http.ResponseWriter, r *http.Request) error {
	x := exchanges.Get().(*exchange)
	defer a.release(x)
	if err := a.readBody(x, w, r, events.MaxRequestBytes); err != nil {
		return err
	}
	req, err := a.parse(x.body.Bytes())
	if err != nil {
		return err
	}
	a.engine.Submit(req, x.done)
	<-x.answered
	if x.err != nil {
		return x.err
	}
	body, err := encodeAnswer(&x.answer)
	if err != nil {
		return err
	}
	x.body.Reset()
	x.body.Write(body)
	x.body.WriteByte('\n')
	w.Header()["Content-Type"] = jsonType
	_, _ = w.Write(x.body.Bytes()) // The caller may have gone.
	return nil
}

// parse leaves processors free for the writers. Each connection has a goroutine,
// so a flood could otherwise take them all for bodies that a full queue then
// refuses, and that queue would hardly move.
func (a *API) parse(body []byte) (events.Request, error) {
	if len(body) > smallBody {
		a.parsing <- struct{}{}
		defer func() { <-a.parsing }()
	}
	return events.ParseRequest(body)
}

func (a *API) postImport(w http.ResponseWriter, r *http.Request) error {
	x := exchanges.Get().(*exchange)
	defer a.release(x)
	if err := a.readBody(x, w, r, events.MaxImportBytes); err != nil {
		return err
	}
	records, err := events.ParseImport(x.body.Bytes())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), queryLimit)
	defer cancel()
	answer, err := a.engine.Import(ctx, records)
	if err != nil {
		return err
	}
	return writeResult(w, answer)
}

func (a *API) readBody(x *exchange, w http.ResponseWriter, r *http.Request, limit int64) (err error) {
	x.held, err = a.bodyBytes.read(&x.body, w, r, limit)
	return err
}

func (a *API) release(x *exchange) {
	a.bodyBytes.give(x.held)
	if x.body.Cap() <= maxPooledBytes {
		x.body.Reset()
		x.held, x.answer, x.err = 0, events.Answer{}, nil
		exchanges.Put(x)
	}
}
