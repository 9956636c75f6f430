package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turnkeeper/turnkeeper/events"
)

const requestLimit = 30 * time.Second

// sender makes one request at a time. An answer is good until the next.
type sender interface {
	send(t *turn, body []byte) (answer []byte, err error)
	Close() error
}

// dialer makes a sender for one worker.
type dialer func() (sender, error)

// pathOf adds to dst the path that a turn's requests go to.
type pathOf func(dst []byte, t *turn) []byte

// httpSender is HTTP/1.1 on one kept connection, for both systems. It leaves the
// processors to the server: Go's own client costs about as much as Turnkeeper does.
type httpSender struct {
	net.Conn
	reader  *bufio.Reader
	host    string
	path    pathOf
	request []byte
	answer  bytes.Buffer
}

func dialHTTP(address string, path pathOf) (sender, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return &httpSender{Conn: conn, reader: bufio.NewReader(conn), host: address, path: path}, nil
}

func (h *httpSender) send(t *turn, body []byte) ([]byte, error) {
	r := h.path(append(h.request[:0], "POST "...), t)
	r = append(append(r, " HTTP/1.1\r\nHost: "...), h.host...)
	r = append(r, "\r\nContent-Type: application/octet-stream\r\nContent-Length: "...)
	r = append(strconv.AppendInt(r, int64(len(body)), 10), "\r\n\r\n"...)
	r = append(r, body...)
	h.request = r
	if err := h.SetDeadline(time.Now().Add(requestLimit)); err != nil {
		return nil, err
	}
	if _, err := h.Write(h.request); err != nil {
		return nil, err
	}
	ok, length, err := h.readHead()
	if err == nil {
		err = h.readBody(length)
	}
	if err == nil && !ok {
		err = fmt.Errorf("refused: %s", &h.answer)
	}
	return h.answer.Bytes(), err
}

// readHead reads up to the body, whose length is -1 if it comes in chunks.
func (h *httpSender) readHead() (ok bool, length int, err error) {
	const lengthHeader = "content-length:"
	for length = -1; err == nil; {
		var line []byte
		line, err = h.reader.ReadSlice('\n')
		switch {
		case len(line) <= len("\r\n"):
			return ok, length, err
		case bytes.HasPrefix(line, []byte("HTTP/1.1 200")):
			ok = true
		case len(line) > len(lengthHeader) && bytes.EqualFold(line[:len(lengthHeader)], []byte(lengthHeader)):
			length, err = strconv.Atoi(string(bytes.TrimSpace(line[len(lengthHeader):])))
		}
	}
	return false, 0, err
}

func (h *httpSender) readBody(length int) error {
	h.answer.Reset()
	if length >= 0 {
		_, err := io.CopyN(&h.answer, h.reader, int64(length))
		return err
	}
	if _, err := h.answer.ReadFrom(httputil.NewChunkedReader(h.reader)); err != nil {
		return err
	}
	_, _, err := h.readHead() // the trailer
	return err
}

// netHTTPSender uses Go's own client, which all workers share.
type netHTTPSender struct {
	client *http.Client
	base   string
	path   pathOf
	answer bytes.Buffer
}

func dialNetHTTP(address string, path pathOf) dialer {
	shared := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}, Timeout: requestLimit}
	return func() (sender, error) {
		return &netHTTPSender{client: shared, base: "http://" + address, path: path}, nil
	}
}

func (n *netHTTPSender) send(t *turn, body []byte) ([]byte, error) {
	response, err := n.client.Post(string(n.path([]byte(n.base), t)), "application/octet-stream", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	n.answer.Reset()
	_, err = n.answer.ReadFrom(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("refused: %s", &n.answer)
	}
	return n.answer.Bytes(), err
}

func (*netHTTPSender) Close() error { return nil }

// natsSender shares the one connection, as the workers of one process would.
type natsSender struct{ conn *nats.Conn }

func (t *turnkeeper) overNATS() (sender, error) { return natsSender{t.conn}, nil }

func (n natsSender) send(t *turn, body []byte) ([]byte, error) {
	reply, err := n.conn.Request(events.DefaultSubjects.Submit(t.id), body, requestLimit)
	if err != nil {
		return nil, err
	}
	if reply.Header.Get(micro.ErrorHeader) != "" {
		return nil, fmt.Errorf("refused: %s", reply.Data)
	}
	return reply.Data, nil
}

func (natsSender) Close() error { return nil }
