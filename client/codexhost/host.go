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
	opts  Options
	bot   *client.Bot
	codex *server
	wire  *codexprojector.Wire // used only by the goroutine that reads Codex

	// ctx ends with Close, which waits for tasks.
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session // by name
	threads  map[string]*session // by Codex's thread id
}

// Start runs codex, a command such as `codex app-server` whose Stdin and Stdout
// are unset, and connects it to the service on conn, which need not be up yet.
// The caller closes conn after the host.
func Start(ctx context.Context, codex *exec.Cmd, conn *nats.Conn, opts Options) (*Host, error) {
	h := &Host{opts: opts.withDefaults(), sessions: map[string]*session{}, threads: map[string]*session{}}
	if h.opts.Chat.Post == nil {
		return nil, errors.New("start a Codex host: Options.Send or Options.Chat.Post is required")
	}
	h.wire = codexprojector.NewWire(codexprojector.Options{MessageTool: opts.MessageTool, Housekeeping: opts.Housekeeping})
	var err error
	if h.codex, err = startServer(codex); err != nil {
		return nil, err
	}
	h.ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	h.tasks.Go(func() {
		h.codex.read(h.receive)
		h.route(h.wire.Disconnect())
	})
	// The bot starts on pending decisions at once, so Codex must be ready first.
	if err = h.initialize(ctx); err == nil {
		err = h.startBot(conn)
	}
	if err != nil {
		return nil, errors.Join(err, h.Close(ctx))
	}
	return h, nil
}

func (h *Host) startBot(conn *nats.Conn) (err error) {
	chat, options := h.opts.Chat, h.opts.Client
	chat.Post = h.post
	options.Owns = func(events.Key) bool { return true } // around picks, since that can take time.
	h.mu.Lock()
	defer h.mu.Unlock() // around takes the lock before it uses h.bot.
	h.bot, err = client.NewBot(conn, client.BotOptions{
		Chat: chat, Agent: h.runAttempt, Around: h.around, Notice: h.opts.Notice, Status: h.opts.StallNotice, Client: options,
	})
	return err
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
func (h *Host) Close(ctx context.Context) (err error) {
	h.codex.stop(ctx)
	if h.bot != nil {
		err = h.bot.Close(ctx)
	}
	h.mu.Lock()
	h.stop()
	for _, s := range h.sessions {
		s.idle.Stop()
	}
	h.mu.Unlock()
	h.tasks.Wait()
	if err != nil {
		return fmt.Errorf("close the Codex host: %w", err)
	}
	return nil
}

// around has the bot carry out the decisions of this host's sessions.
func (h *Host) around(ctx context.Context, d events.Decision, carryOut func() error) error {
	if ours, err := h.owns(ctx, &d); !ours {
		return err
	}
	t := h.enter(d.Key(), asWork)
	defer h.leave(t, asWork)
	if err := carryOut(); err != nil {
		return err
	}
	switch {
	case d.Kind == events.Deliver:
		return h.remember(ctx, t)
	case d.Kind == events.Alert && d.Reason == events.ReasonStalled:
		line := client.Message{Text: h.opts.StallNotice, Final: new(false), Address: d.Address}
		_, err := h.bot.Client().Turn(t.key).Send(ctx, line, func(ctx context.Context, text string) (string, error) {
			return h.post(ctx, client.Place{Session: d.Session, Address: d.Address}, text)
		})
		return err
	default:
		return nil
	}
}

// owns tells this host's decisions from those of a proxy with the same runtime,
// whose turns have no named thread and no worker to lose.
func (h *Host) owns(ctx context.Context, d *events.Decision) (bool, error) {
	h.mu.Lock()
	known := h.sessions[d.Session] != nil
	h.mu.Unlock()
	if known || d.Reason == events.ReasonWorkerLost {
		return true, nil
	}
	if !d.Pending {
		return false, nil
	}
	thread, err := h.findThread(ctx, d.Session)
	return thread != "", err
}

// post keeps a status line from overlapping another post of its session.
func (h *Host) post(ctx context.Context, to client.Place, text string) (string, error) {
	h.mu.Lock()
	s := h.sessions[to.Session]
	h.mu.Unlock()
	if s != nil {
		s.posting.Lock()
		defer s.posting.Unlock()
	}
	return h.opts.Chat.Post(ctx, to, text)
}

// warn passes on an error that no caller waits for.
func (h *Host) warn(err error) {
	if err != nil && !errors.Is(err, client.ErrStale) && !errors.Is(err, context.Canceled) {
		h.opts.Client.OnError(err)
	}
}
