package codexhost

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/version"
)

// ErrCodexExited means that the app-server has gone. Start another host.
var ErrCodexExited = errors.New("the Codex app-server has exited")

// Host is one Codex app-server and its link to Turnkeeper. It is safe for
// concurrent use.
type Host struct {
	opts   Options
	client *client.Client
	codex  *server
	wire   *codexprojector.Wire // used only by the goroutine that reads Codex

	// ctx ends with Close, which waits for tasks.
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session // by name
	threads  map[string]*session // by Codex's thread id
	wakes    map[events.Key]chan struct{}
}

// Start runs codex, a command such as `codex app-server` whose Stdin and Stdout
// are unset, and connects it to the service on conn, which need not be up yet.
// The caller closes conn after the host.
func Start(ctx context.Context, codex *exec.Cmd, conn *nats.Conn, opts Options) (*Host, error) {
	if opts.Send == nil {
		return nil, errors.New("start a Codex host: Options.Send is required")
	}
	h := &Host{
		opts: opts.withDefaults(), sessions: map[string]*session{}, threads: map[string]*session{},
		wakes: map[events.Key]chan struct{}{},
	}
	h.wire = codexprojector.NewWire(codexprojector.Options{MessageTool: opts.MessageTool, Housekeeping: opts.Housekeeping})
	var err error
	if h.codex, err = startServer(codex); err != nil {
		return nil, err
	}
	h.ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	h.opts.Client.Owns = func(key events.Key) bool { return h.wakeOf(key) != nil }
	h.client = client.New(conn, h.opts.Client)
	h.tasks.Go(func() {
		h.codex.read(h.receive)
		h.route(h.wire.Disconnect())
	})
	if err = h.client.Handle(h.handlers()); err == nil {
		err = h.initialize(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, h.Close(ctx))
	}
	return h, nil
}

func (h *Host) initialize(ctx context.Context) error {
	err := h.codex.call(ctx, "initialize", object{
		"clientInfo":   object{"name": "turnkeeper", "version": version.Number},
		"capabilities": object{"experimentalApi": true},
	}, nil)
	if err != nil {
		return err
	}
	return h.codex.write(object{"method": "initialized"})
}

// Close stops Codex and waits until every event is stored. If ctx ends first, it
// kills Codex and drops what is left. Let each [Host.Run] return before it.
func (h *Host) Close(ctx context.Context) error {
	h.codex.stop(ctx)
	h.stop()
	h.tasks.Wait()
	if err := h.client.Close(ctx); err != nil {
		return fmt.Errorf("close the Codex host: %w", err)
	}
	return nil
}

// handlers only wake the turn, which then reads what is pending. That way a
// decision that was missed or withdrawn needs no path of its own.
func (h *Host) handlers() client.Handlers {
	wake := func(_ context.Context, turn *client.Turn, _ events.Decision) error {
		select {
		case h.wakeOf(turn.Key) <- struct{}{}:
		default:
		}
		return nil
	}
	return client.Handlers{
		events.Deliver: wake, events.Fallback: wake, events.Finalize: wake, events.Continue: wake,
		events.Retry: wake, events.Close: wake, events.Alert: h.tellOfStall,
	}
}

func (h *Host) tellOfStall(ctx context.Context, turn *client.Turn, d events.Decision) error {
	if d.Reason != events.ReasonStalled {
		return nil
	}
	_, err := turn.Send(ctx, client.Message{Text: h.opts.StallNotice, Final: new(false)}, h.post(turn.Session))
	return err
}

func (h *Host) wakeOf(key events.Key) chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.wakes[key]
}

func (h *Host) post(session string) client.Post {
	s := h.session(session)
	return func(ctx context.Context, text string) (string, error) {
		s.posting.Lock()
		defer s.posting.Unlock()
		return h.opts.Send(ctx, session, text)
	}
}

// warn passes on an error that no caller waits for.
func (h *Host) warn(err error) {
	if err != nil && !errors.Is(err, client.ErrStale) && !errors.Is(err, context.Canceled) {
		h.opts.Client.OnError(err)
	}
}
