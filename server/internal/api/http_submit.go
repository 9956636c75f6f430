package api

import (
	"bytes"
	"context"
	"io"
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
	body   bytes.Buffer
	reader io.LimitedReader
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
	if err := a.readBody(x, r, events.MaxRequestBytes); err != nil {
		return err
	}
	req, err := a.parse(x.body.Bytes())
	if err != nil {
		return err
	}
	a.engine.Submit(req, x.done)
	if <-x.answered; x.err != nil {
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
	if err := a.readBody(x, r, events.MaxImportBytes); err != nil {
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

// readBody refuses what is too large, or one body too many, before reading it.
func (a *API) readBody(x *exchange, r *http.Request, limit int64) error {
	size := r.ContentLength
	switch {
	case r.URL.RawQuery != "":
		return events.Errorf(events.ErrInvalidQuery, "this route takes no parameters; every field goes in the body")
	case size > limit:
		return bodyTooLarge(limit)
	case size < 0:
		size = limit
	}
	if !a.bodyBytes.take(size) {
		return errOverloaded
	}
	x.held = size
	x.body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	x.reader = io.LimitedReader{R: r.Body, N: limit + 1}
	n, err := x.body.ReadFrom(&x.reader)
	switch {
	case err != nil:
		return events.Errorf(events.ErrInvalidJSON, "the body did not arrive whole: %v", err)
	case n > limit:
		return bodyTooLarge(limit)
	case n < size: // A chunked body: now its size is known.
		a.bodyBytes.give(size - n)
		x.held = n
	}
	return nil
}

func bodyTooLarge(limit int64) error {
	return events.Errorf(events.ErrTooLarge, "a request may have %d bytes, so send it in parts", limit)
}

func (a *API) release(x *exchange) {
	a.bodyBytes.give(x.held)
	if x.body.Cap() <= maxPooledBytes {
		x.body.Reset()
		x.reader.R, x.held, x.answer, x.err = nil, 0, events.Answer{}, nil
		exchanges.Put(x)
	}
}
