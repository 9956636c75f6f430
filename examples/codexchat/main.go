// Codexchat is a terminal chat with Codex, in which Turnkeeper decides how each
// turn ends. Start `turnkeeper serve`, then:
//
//	go run ./examples/codexchat
//
// Ctrl-C stops a turn, and Ctrl-D ends the chat.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client/codexhost"
)

func main() {
	url := flag.String("nats", cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), "the service's NATS `URL`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: codexchat [-nats URL] [codex app-server ARG...]")
	}
	flag.Parse()
	command := flag.Args()
	if len(command) == 0 {
		command = []string{"codex", "app-server"}
	}
	if err := run(*url, command); err != nil {
		fmt.Fprintln(os.Stderr, "codexchat:", err)
		os.Exit(1)
	}
}

func run(url string, command []string) error {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return fmt.Errorf("connect to the service, which `turnkeeper serve` starts: %w", err)
	}
	defer conn.Close()

	codex := exec.Command(command[0], command[1:]...)
	codex.Stderr = os.Stderr
	shield(codex)
	host, err := codexhost.Start(context.Background(), codex, conn, codexhost.Options{
		// Nobody is asked for approvals here, so Codex keeps to its sandbox.
		Thread: map[string]any{"approvalPolicy": "never"},
		Send: func(_ context.Context, _, text string) (string, error) {
			_, err := fmt.Println("codex>", strings.Map(printable, text))
			return "", err
		},
	})
	if err != nil {
		return err
	}
	err = chat(host)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(err, host.Close(ctx))
}

func chat(host *codexhost.Host) error {
	session := "terminal-" + uuid.NewString()
	lines := bufio.NewScanner(os.Stdin)
	for n := 1; ; n++ {
		if fmt.Print("you> "); !lines.Scan() {
			fmt.Println()
			return lines.Err()
		}
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		turn, err := host.Run(ctx, codexhost.Input{Session: session, ID: strconv.Itoa(n), Text: lines.Text()})
		stop()
		for _, d := range turn.Decisions {
			fmt.Printf("       (%s: %s)\n", d.Code(), strings.Map(printable, d.Explanation))
		}
		if errors.Is(err, codexhost.ErrCodexExited) {
			return err
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			fmt.Fprintln(os.Stderr, "codexchat:", err)
		}
	}
}

// printable keeps a model's text from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}
