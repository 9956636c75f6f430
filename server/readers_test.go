package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// crowded is a service that callers treat badly, and that must go on judging claims.
type crowded struct {
	*servertest.Service
	t    *testing.T
	logs *observer.ObservedLogs
}

func startCrowded(t *testing.T) crowded {
	core, logs := observer.New(zap.WarnLevel)
	return crowded{servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.Log = zap.New(core) }}), t, logs}
}

// open sends text on a new connection, which it then leaves alone.
func (c crowded) open(url, text string) net.Conn {
	conn, err := net.Dial("tcp", proctest.Host(url))
	if err == nil {
		c.t.Cleanup(func() { conn.Close() })
		_, err = io.WriteString(conn, text)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return conn
}

// await reads a connection up to a line, and no further than it must.
func (c crowded) await(conn net.Conn, prefix string) {
	c.t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(proctest.Patience))
	for reader := bufio.NewReaderSize(conn, 16); ; {
		line, err := reader.ReadString('\n')
		if err != nil {
			c.t.Fatal(err)
		}
		if strings.HasPrefix(line, prefix) {
			return
		}
	}
}

func reply(turn, send string, size int) string {
	return fmt.Sprintf(`{"type":"turn.started","session":"s","turn":%q}
{"type":"send.started","session":"s","turn":%[1]q,"send":%q,"final":true,"text":%q}`, turn, send, send+strings.Repeat("a", size))
}

func (c crowded) post(body string) string {
	c.t.Helper()
	status, answer := c.Post("/v1/events", body)
	if status != http.StatusOK {
		c.t.Fatalf("got %d %s", status, answer)
	}
	return answer
}

func (c crowded) wantSecondReplyRefused(size int) {
	c.t.Helper()
	c.post(reply("claimed", "first", size))
	if answer := c.post(reply("claimed", "second", size)); !strings.Contains(answer, `"granted":[]`) {
		c.t.Errorf("got %s", answer)
	}
	if lost := c.logs.FilterMessageSnippet("lost the connection").All(); len(lost) > 0 {
		c.t.Errorf("the service logged %v", lost)
	}
}

func liveHeap() (megabytes int) {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc >> 20)
}

func TestStreamReadersThatDoNotReadHoldLittle(t *testing.T) {
	c := startCrowded(t)
	for i := range 200 {
		c.post(reply(fmt.Sprint(i), "s", 50_000))
	}
	before := liveHeap()
	var readers []net.Conn
	for range 300 {
		readers = append(readers, c.open(c.HTTPURL(), "GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	}
	c.wantSecondReplyRefused(10)
	for _, reader := range readers {
		c.await(reader, "HTTP/1.1 200")
	}
	if held := liveHeap() - before; held > 120 {
		t.Errorf("300 readers hold %d MB", held)
	}
	c.wantSecondReplyRefused(10)
}

func TestNATSSubscribersThatStopReadingAreDropped(t *testing.T) {
	c := startCrowded(t)
	reading, err := c.Connect().SubscribeSync(events.DefaultSubjects.Events("", ""))
	if err != nil {
		t.Fatal(err)
	}
	before := liveHeap()
	for range 25 {
		c.await(c.open(c.NATSURL(), "CONNECT {}\r\nSUB turnkeeper.events.> 1\r\nPING\r\n"), "PONG")
	}
	for i := range 80 { // 20 MB, and 500 MB if each subscriber were to keep its copy
		c.post(reply(fmt.Sprint(i), "s", 250_000))
		for range 2 {
			if _, err := reading.NextMsg(proctest.Patience); err != nil {
				t.Fatalf("the subscriber that reads: %v", err)
			}
		}
	}
	proctest.Eventually(t, func() error {
		if held := liveHeap() - before; held > 200 || c.logs.FilterMessageSnippet("not reading").Len() == 0 {
			return fmt.Errorf("25 subscribers hold %d MB, and the log is %v", held, c.logs.All())
		}
		return nil
	})
	c.wantSecondReplyRefused(10)
}

const uploadHead = "POST /v1/events HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 524288\r\n\r\n"

func TestUploadsOfOnlyHeadersBlockNoWrite(t *testing.T) {
	c := startCrowded(t)
	for range 100 {
		c.await(c.open(c.HTTPURL(), uploadHead), "HTTP/1.1 100")
	}
	c.wantSecondReplyRefused(200_000)
}

func TestUploadsThatStallMakeRoom(t *testing.T) {
	c := startCrowded(t)
	var stalled []net.Conn
	for range 63 { // All but fills the allowance.
		stalled = append(stalled, c.open(c.HTTPURL(), uploadHead+strings.Repeat(" ", 500_000)))
	}
	time.Sleep(time.Second) // That makes them stalled; any longer would do as well.
	c.open(c.HTTPURL(), uploadHead+strings.Repeat(" ", 500_000))
	c.wantSecondReplyRefused(200_000)
	refused := make(chan bool, len(stalled))
	for _, conn := range stalled {
		go func() {
			answer, _ := io.ReadAll(conn)
			refused <- strings.Contains(string(answer), "overloaded")
		}()
	}
	if !<-refused {
		t.Error("the upload that was cut off was not told to try again")
	}
}
