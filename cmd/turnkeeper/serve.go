package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/server"
)

// defaultDir is the data folder of a command that names none.
const defaultDir = "turnkeeper-data"

// drainLimit ends a stop before a supervisor would: most wait 10 s or more.
const drainLimit = 8 * time.Second

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "run the service, on a NATS server of its own unless --nats names one",
		Description: `Examples:
   turnkeeper serve
   turnkeeper serve --data /var/lib/turnkeeper --policy policy.toml --retain 30d
   turnkeeper serve --nats nats://n1:4222,nats://n2:4222,nats://n3:4222 --replicas 3 --partitions 6`,
		Flags:  slices.Concat(serveFlags(), connectionFlags()),
		Action: serve,
	}
}

func serveFlags() []cli.Flag {
	const listeners, storage, outputs = "Listeners", "Log", "Alerts and traces"
	text := func(category, name, value, usage string) cli.Flag {
		return &cli.StringFlag{Category: category, Name: name, Value: value, Usage: usage, Sources: variableFor(name), HideDefault: value == ""}
	}
	count := func(name, usage string) cli.Flag {
		return &cli.Uint8Flag{Category: storage, Name: name, Usage: usage, Sources: variableFor(name), DefaultText: "as stored, or 1"}
	}
	return []cli.Flag{
		text("", "data", defaultDir, "`FOLDER` for the log and the index"),
		text("", "policy", "", "TOML `FILE` of budgets and time limits for new turns"),
		text("", "worker-timeout", events.DefaultWorkerTimeout.String(), "`TIME` without a heartbeat after which a worker is lost"),
		text("", "log-level", "info", "`LEVEL`: debug, info, warn or error"),

		text(listeners, "http", "127.0.0.1:7470", "`ADDRESS` for HTTP and the web page; port 0 picks a free one"),
		text(listeners, "nats-listen", "127.0.0.1:4222", "`ADDRESS` of the embedded NATS server"),
		&cli.StringFlag{
			Category: listeners, Name: "auth-token", Sources: cli.EnvVars("TURNKEEPER_TOKEN"), HideDefault: true,
			Usage: "`TOKEN` that callers must give; needed on any address but loopback",
		},
		text(listeners, "listen-cert", "", "certificate `FILE`, which turns on TLS for both listeners"),
		text(listeners, "listen-key", "", "that certificate's key `FILE`"),
		&cli.StringSliceFlag{
			Category: listeners, Name: "http-host", Sources: variableFor("http-host"),
			Usage: "another `NAME` that the HTTP listener goes by, as behind a proxy",
		},

		count("partitions", "`NUMBER` of partitions, fixed at the first start"),
		count("replicas", "`NUMBER` of copies in a NATS cluster"),
		text(storage, "retain", "", "delete closed turns older than `AGE`, such as 30d or 12h; by default none"),
		&cli.BoolFlag{Category: storage, Name: "accept-damage", Usage: "start although commits are lost; run turnkeeper verify first"},

		text(outputs, "webhook", "", "`URL` to post alerts and bad closes to: Slack's, Discord's or your own"),
		text(outputs, "webhook-format", "", "`FORMAT` of the posts, if the URL does not tell: json, slack or discord"),
		text(outputs, "page-url", "", "`URL` at which operators reach the web page, for the links in alerts"),
		text(outputs, "webhook-token", "", "bearer `TOKEN` for the webhook"),
		text(outputs, "otlp", "", "`URL` of an OTLP/HTTP collector for closed turns, such as http://localhost:4318"),
	}
}

func serve(ctx context.Context, cmd *cli.Command) error {
	config, err := serviceConfig(cmd)
	if err != nil {
		return err
	}
	var tuning sync.WaitGroup
	defer tuning.Wait()
	ctx, restoreSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	tuning.Go(func() { keepHeadroom(ctx) })
	s, err := server.Start(ctx, config)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	select {
	case <-ctx.Done():
	case err = <-s.Failed():
	}
	restoreSignals() // A second signal ends the process at once.
	config.Log.Info("stopping")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	return errors.Join(err, s.Close(drain))
}

func serviceConfig(cmd *cli.Command) (c server.Config, err error) {
	if cmd.Args().Present() {
		return c, errors.New("serve takes no arguments; name its folder with --data")
	}
	c = server.Config{
		Dir: cmd.String("data"), HTTP: cmd.String("http"), NATSListen: cmd.String("nats-listen"), Subjects: subjects(cmd),
		Token: strings.TrimSpace(cmd.String("auth-token")), Hosts: cmd.StringSlice("http-host"),
		Partitions: int(cmd.Uint8("partitions")), Replicas: int(cmd.Uint8("replicas")), AcceptDamage: cmd.Bool("accept-damage"),
		Webhook: cmd.String("webhook"), WebhookToken: strings.TrimSpace(cmd.String("webhook-token")), OTLP: cmd.String("otlp"),
		WebhookFormat: cmd.String("webhook-format"), PageURL: cmd.String("page-url"),
	}
	if c.NATS, err = outsideNATS(cmd); err != nil {
		return c, err
	}
	if c.Retain, err = lengthFlag(cmd, "retain"); err != nil {
		return c, err
	}
	if c.WorkerTimeout, err = lengthFlag(cmd, "worker-timeout"); err != nil {
		return c, err
	}
	if c.TLS, err = listenerTLS(cmd.String("listen-cert"), cmd.String("listen-key")); err != nil {
		return c, err
	}
	if c.Policies, err = logfile.ReadPolicies(cmd.String("policy")); err != nil {
		return c, err
	}
	c.Log, err = newLogger(cmd.String("log-level"))
	return c, err
}

// outsideNATS returns nil for the embedded server. The NATS variables give way to --nats-listen.
func outsideNATS(cmd *cli.Command) (*server.NATS, error) {
	if namesNATS(cmd) && !cmd.IsSet("nats-listen") {
		given := natsConfig(cmd)
		options, err := given.Options()
		return &server.NATS{URL: given.URL, Context: given.Context, Domain: given.Domain, Options: options}, err
	}
	if given := natsFlagsGiven(cmd); len(given) > 0 {
		return nil, fmt.Errorf("--%s is for connecting to another NATS server, with --nats and without --nats-listen; "+
			"the embedded one takes --auth-token, --listen-cert and --listen-key", given[0])
	}
	return nil, nil
}

func listenerTLS(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	cert, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("TLS needs a PEM certificate in --listen-cert and its key in --listen-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}, nil
}

// newLogger writes to standard error: lines for a terminal, JSON for anything else.
func newLogger(level string) (*zap.Logger, error) {
	config := zap.NewProductionConfig()
	config.DisableCaller, config.DisableStacktrace = true, true
	config.EncoderConfig.EncodeTime, config.EncoderConfig.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	if term.IsTerminal(int(os.Stderr.Fd())) {
		config.Encoding = "console"
	}
	if config.Level.UnmarshalText([]byte(level)) != nil {
		return nil, fmt.Errorf("--log-level takes debug, info, warn or error, not %q", level)
	}
	return config.Build()
}
