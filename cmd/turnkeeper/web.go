package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
	"github.com/turnkeeper/turnkeeper/replay"
)

func webFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "web", Usage: "show the turns in a web page on this machine, until Ctrl-C"},
		&cli.Uint16Flag{
			Name: "web-port", Usage: "the `PORT` of --web", DefaultText: "a free one",
			Action: func(_ context.Context, cmd *cli.Command, _ uint16) error {
				if !cmd.Bool("web") {
					return errors.New("--web-port needs --web")
				}
				return nil
			},
		},
	}
}

// serveTurns shows replayed turns in the service's web page until it is interrupted.
func serveTurns(ctx context.Context, cmd *cli.Command, turns []*replay.Result) (err error) {
	// A closed terminal must remove the index too: it holds private chats.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	listener, err := netconf.Listen(fmt.Sprint("127.0.0.1:", cmd.Uint16("web-port")), "--web-port", false)
	if err != nil {
		return err
	}
	defer listener.Close()
	files, err := web.OpenFiles(ctx, turns)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, files.Close()) }()

	address := netconf.URL("http", listener.Addr())
	if len(turns) == 1 {
		address += web.TurnURL(turns[0].Key)
	}
	fmt.Fprintf(cmd.Root().ErrWriter, "Showing %s until Ctrl-C at %s\n", terminal.Count(len(turns), "turn"), address)

	guard := netconf.Guard{GuestToken: strings.TrimSpace(os.Getenv("TURNKEEPER_TOKEN"))}
	server := &http.Server{Handler: guard.Wrap(web.New(files)), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Nothing that it serves is worth waiting for.
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the page: %w", err)
	}
	return nil
}
