package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/codexproxy"
	"github.com/turnkeeper/turnkeeper/internal/logfile/codex"
)

// codexExitWait is how long the last events may hold up the exit after Codex's.
const codexExitWait = 2 * time.Second

func codexCommand() *cli.Command {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "record", TakesFile: true, Usage: "also append the traffic to `FILE`, which replay reads"},
		&cli.StringFlag{Name: "runtime", Value: codexprojector.Runtime, Usage: "the runtime `NAME` that the turns carry"},
	}
	return &cli.Command{
		Name:      "codex",
		Usage:     "run a Codex app-server and publish its turns, unnoticed by its host",
		ArgsUsage: "-- codex app-server [ARG...]",
		Description: `Have your host start this in place of Codex. Traffic, signals and the exit code
pass through. It only watches: no decision is carried out. If the service is
down, Codex works as before and the events wait in memory.

Examples:
   turnkeeper codex -- codex app-server
   turnkeeper codex --record trace.jsonl --message-tool reply -- codex app-server`,
		Flags:        append(append(flags, turnFlags()...), connectionFlags()...),
		StopOnNthArg: new(1),
		Action:       runCodex,
	}
}

func runCodex(ctx context.Context, cmd *cli.Command) error {
	if !cmd.Args().Present() {
		return errors.New("name the command to run, as in: turnkeeper codex -- codex app-server")
	}
	if len(cmd.String("runtime")) > events.MaxIDBytes {
		return fmt.Errorf("--runtime may have %d bytes", events.MaxIDBytes)
	}
	options, err := inputOptions(cmd)
	if err != nil {
		return err
	}
	config := codexproxy.Config{
		In: cmd.Root().Reader, Out: cmd.Root().Writer, RelaySignals: true, Translation: codex.Options(options),
		Warn: func(err error) { warn(cmd, "turnkeeper: "+err.Error()) },
	}
	if path := cmd.String("record"); path != "" {
		trace, err := openTrace(path)
		if err != nil {
			return fmt.Errorf("--record: %w", err)
		}
		defer trace.Close()
		config.Record = trace
	}

	publisher := &codexPublisher{cmd: cmd, warn: config.Warn}
	config.Report = publisher.report
	server := exec.Command(cmd.Args().First(), cmd.Args().Tail()...)
	server.Stderr = cmd.Root().ErrWriter
	state, err := codexproxy.Run(server, config)
	publisher.close(ctx)
	if err != nil {
		return err
	}
	return exitCode(codexproxy.Mirror(state))
}

// openTrace appends, since a host restarts Codex with the same arguments. A
// trace holds private chats, so one that exists is made private too.
func openTrace(path string) (*os.File, error) {
	const private = 0o600
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, private)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = file.Chmod(private)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// codexPublisher connects with the first event, so that Codex's start never
// waits for the network. No fault of the connection stops Codex.
type codexPublisher struct {
	cmd  *cli.Command
	warn func(error)

	connect sync.Once
	conn    *nats.Conn
	client  *client.Client // nil if the connection's settings are wrong
}

func (p *codexPublisher) report(e *events.Event) {
	p.connect.Do(func() {
		var err error
		if p.conn, err = connect(p.cmd, nats.RetryOnFailedConnect(true)); err != nil {
			p.warn(fmt.Errorf("no turn will be published: %w", err))
			return
		}
		p.client = client.New(p.conn, client.Options{Subjects: subjects(p.cmd), OnError: p.warn})
	})
	if e.Type == events.TurnStarted {
		e.Runtime = p.cmd.String("runtime")
	}
	if p.client != nil {
		p.client.Report(*e)
	}
}

func (p *codexPublisher) close(ctx context.Context) {
	if p.client == nil {
		return
	}
	defer p.conn.Close()
	ctx, cancel := context.WithTimeout(ctx, codexExitWait)
	defer cancel()
	if !p.conn.IsConnected() {
		cancel()
	}
	if err := p.client.Close(ctx); err != nil {
		p.warn(fmt.Errorf("the service at %s did not get every event: %w", natsConfig(p.cmd), err))
	}
}
