package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// BenchmarkSubmit sends one event a request, from one caller and from 64. The
// callers share the process with the service, so a profile shows both.
func BenchmarkSubmit(b *testing.B) {
	s := servertest.Start(b, servertest.Options{})
	conn := s.Connect()
	var sessions atomic.Int64
	for name, dial := range map[string]func(session string) func([]byte) error{
		"nats": func(session string) func([]byte) error {
			return func(body []byte) error {
				msg, err := conn.Request(events.DefaultSubjects.Submit(session), body, proctest.Patience)
				if err == nil && len(msg.Header) > 0 {
					err = fmt.Errorf("%s", msg.Data)
				}
				return err
			}
		},
		"http": func(string) func([]byte) error { return dialHTTP(b, s.HTTPURL()) },
	} {
		caller := func(next func() bool) {
			session := fmt.Sprint(sessions.Add(1))
			submit, script := dial(session), strings.Fields(unanswered)
			for n := 0; next(); n++ {
				key := fmt.Sprintf(`%q,"turn":"%d"`, session, n/len(script))
				if err := submit([]byte(strings.Replace(script[n%len(script)], `"s","turn":"TURN"`, key, 1))); err != nil {
					b.Error(err)
					return
				}
			}
		}
		b.Run(name+"/1", func(b *testing.B) { caller(b.Loop) })
		b.Run(name+"/64", func(b *testing.B) {
			b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
			b.RunParallel(func(pb *testing.PB) { caller(pb.Next) })
		})
	}
}

// dialHTTP posts on one connection, at less cost than an http.Client.
func dialHTTP(b *testing.B, url string) func([]byte) error {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		return func([]byte) error { return err }
	}
	b.Cleanup(func() { conn.Close() })
	answers := bufio.NewReader(conn)
	return func(body []byte) error {
		fmt.Fprintf(conn, "POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		resp, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if _, err = io.Copy(io.Discard, resp.Body); err == nil && resp.StatusCode != http.StatusOK {
			err = fmt.Errorf("status %d", resp.StatusCode)
		}
		return err
	}
}
