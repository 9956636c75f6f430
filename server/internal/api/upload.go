package api

import (
	"bytes"
	"container/list"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// stalledAfter is how long an upload may take before it must make room for others.
const stalledAfter = 250 * time.Millisecond

// uploads bounds the memory of the bodies in progress. Only bytes that have
// arrived count, small bodies need no share, and a body that has stalled gives
// its share up when another needs it. So slow senders keep nobody out.
type uploads struct {
	allowance

	mu sync.Mutex
	// arriving holds each large *upload that is not yet whole, oldest first.
	arriving list.List
}

// upload is one body's share.
type upload struct {
	control *http.ResponseController
	began   time.Time
	// These are guarded by the lock for as long as it is arriving.
	place *list.Element
	held  int64
}

// read reads a request's body, of at most limit bytes. The caller gives back the
// share that it returns, even with an error.
func (u *uploads) read(body *bytes.Buffer, w http.ResponseWriter, r *http.Request, limit int64) (share int64, err error) {
	switch {
	case r.URL.RawQuery != "":
		return 0, events.Errorf(events.ErrInvalidQuery, "this route takes no parameters; every field goes in the body")
	case r.ContentLength > limit:
		return 0, bodyTooLarge(limit)
	}
	whole, err := readUpTo(body, r.Body, smallBody)
	if !whole && err == nil {
		up := u.begin(w)
		for size := int64(smallBody); !whole && err == nil && size <= limit; {
			size = min(4*size, limit+1)
			if r.ContentLength > 0 {
				size = min(size, r.ContentLength+1)
			}
			if err = u.grow(up, size); err == nil {
				whole, err = readUpTo(body, r.Body, int(size))
			}
		}
		share, err = u.end(up, err)
	}
	if err == nil && int64(body.Len()) > limit {
		err = bodyTooLarge(limit)
	}
	return share, err
}

// readUpTo reads until body has size bytes, and reports whether the sender had no more.
func readUpTo(body *bytes.Buffer, from io.Reader, size int) (whole bool, err error) {
	body.Grow(size - body.Len())
	for body.Len() < size {
		room := body.AvailableBuffer()[:size-body.Len()]
		n, err := from.Read(room)
		body.Write(room[:n])
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err != nil {
			return false, events.Errorf(events.ErrInvalidJSON, "the body did not arrive whole: %v", err)
		}
	}
	return false, nil
}

func (u *uploads) begin(w http.ResponseWriter) *upload {
	up := &upload{control: http.NewResponseController(w), began: time.Now()}
	u.mu.Lock()
	defer u.mu.Unlock()
	up.place = u.arriving.PushBack(up)
	return up
}

// grow raises an upload's share to size, cutting off stalled uploads if need be.
func (u *uploads) grow(up *upload, size int64) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	for up.place != nil {
		if u.take(size - up.held) {
			up.held = size
			return nil
		}
		oldest := u.arriving.Front().Value.(*upload)
		if time.Since(oldest.began) < stalledAfter {
			break
		}
		u.arriving.Remove(oldest.place)
		u.give(oldest.held)
		oldest.place, oldest.held = nil, 0
		_ = oldest.control.SetReadDeadline(time.Now()) // If this fails, the server's own limit ends it.
	}
	return errOverloaded
}

func (u *uploads) end(up *upload, err error) (share int64, _ error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if up.place == nil {
		return 0, errOverloaded
	}
	u.arriving.Remove(up.place)
	return up.held, err
}

func bodyTooLarge(limit int64) error {
	return events.Errorf(events.ErrTooLarge, "a request may have %d bytes, so send it in parts", limit)
}
