package api

import (
	"bytes"
	"cmp"
	"net/http"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
)

// keepAlive is the longest silence on a stream, short enough for proxies.
const keepAlive = 15 * time.Second

// streamPageBytes is what a caller that has stopped reading can hold in memory.
const streamPageBytes = 64 << 10

// getLog writes a turn's whole log as JSON Lines, a page at a time.
func (a *API) getLog(w http.ResponseWriter, r *http.Request) error {
	q := events.LogQuery{Paging: events.Paging{Limit: events.MaxPage}}
	if err := decodeURL(r, &q.Key); err != nil {
		return err
	}
	page, err := a.engine.Log(r.Context(), q)
	if err != nil {
		return err
	}
	startPrivate(w, "application/x-ndjson")
	for err == nil {
		var lines []byte
		if lines, err = jsonLines(page.Records); err != nil {
			break
		}
		q.Cursor = page.Next
		if writePage(w, lines) != nil || q.Cursor == "" {
			return nil
		}
		page, err = a.engine.Log(r.Context(), q)
	}
	// Breaking the connection is the one way left to say that the log is not whole.
	_ = a.refusal(err)
	panic(http.ErrAbortHandler)
}

// streamQuery is what GET /v1/stream takes.
type streamQuery struct {
	Session string `json:"session,omitzero"`
	Cursor  string `json:"cursor,omitzero"`
}

// getStream follows the log as server-sent events, a record each.
func (a *API) getStream(w http.ResponseWriter, r *http.Request) error {
	var params streamQuery
	if err := decodeURL(r, &params); err != nil {
		return err
	}
	q := events.StreamQuery{Session: params.Session, Paging: events.Paging{
		Cursor: cmp.Or(r.Header.Get("Last-Event-ID"), params.Cursor), Limit: events.MaxPage,
	}}
	// The first page does not wait, so that a bad cursor gets an error status.
	read := a.stream(streamPageBytes)
	lines, err := read(r.Context(), q)
	if err != nil {
		return err
	}
	netconf.LimitSendBuffer(r, 2*streamPageBytes)
	startPrivate(w, "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	q.Wait = events.Duration(keepAlive)
	for err == nil && r.Method != http.MethodHead && a.stopping.Err() == nil {
		q.Cursor = lines.Next
		if writePage(w, serverSent(lines)) != nil {
			break
		}
		lines, err = read(r.Context(), q)
	}
	// The caller reconnects, and then gets the error if it lasts.
	_ = a.refusal(err)
	return nil
}

// serverSent puts a page's cursor in its last event, so that a caller that has
// had that event never resumes before it. A page with no records is only an id,
// which keeps the connection alive.
func serverSent(lines page.Lines) []byte {
	text := make([]byte, 0, len(lines.Records)*9/8+64)
	for line := range bytes.Lines(lines.Records) {
		if len(text) > 0 {
			text = append(text, '\n')
		}
		text = append(append(text, "data: "...), line...)
	}
	return append(text, "id: "+lines.Next+"\n\n"...)
}

func jsonLines(records []events.Record) (lines []byte, err error) {
	for _, record := range records {
		if lines, err = record.AppendJSON(lines); err != nil {
			return nil, err
		}
		lines = append(lines, '\n')
	}
	return lines, nil
}
