package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v3"
	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/redact"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/store"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:  "export",
		Usage: "print the service's log as JSON Lines, for replay or import",
		Description: `With no filter it prints the whole log in order. With one, the turns that match, oldest first.

Examples:
   turnkeeper export > backup.jsonl
   turnkeeper export --finding duplicate_reply --since 7d | turnkeeper replay -
   turnkeeper export --session chat-1 --turn msg-42 --redact > bug.jsonl`,
		Flags: slices.Concat(filterFlags(), connectionFlags(), []cli.Flag{
			&cli.StringFlag{Name: "turn", Usage: "with --session, the one turn with this `ID`", Category: filterCategory},
			&cli.BoolFlag{Name: "redact", Usage: "replace texts, ids and labels with digests, keeping the verdicts"},
			&cli.BoolFlag{Name: "json", Hidden: true}, // Every read takes it, and this one prints nothing else.
		}),
		Action: runExport,
	}
}

func runExport(ctx context.Context, cmd *cli.Command) error {
	filter, err := readFilter(cmd)
	if err := cmp.Or(err, noArguments(cmd)); err != nil {
		return err
	}
	if cmd.IsSet("turn") && !slices.Equal(filtersGiven(cmd), []string{"session"}) {
		return errors.New("--turn needs --session, and takes no other filter")
	}
	return withNATS(cmd, func(conn *nats.Conn) error {
		return withClient(ctx, cmd, conn, func(c *client.Client) error { return export(ctx, cmd, conn, c, filter) })
	})
}

func export(ctx context.Context, cmd *cli.Command, conn *nats.Conn, c *client.Client, filter events.Filter) (err error) {
	x := &exporter{client: c, out: bufio.NewWriterSize(cmd.Writer, 64<<10)}
	if cmd.Bool("redact") {
		x.redactor = redact.New()
	}
	switch {
	case cmd.IsSet("turn"):
		err = withHint(x.turn(ctx, events.Key{Session: filter.Session, Turn: cmd.String("turn")}))
	case len(filtersGiven(cmd)) > 0:
		err = x.matching(ctx, filter)
	default:
		err = x.everything(ctx, conn, subjects(cmd))
	}
	if err = cmp.Or(x.out.Flush(), err); err != nil && x.turns > 0 {
		err = fmt.Errorf("the export is not complete: %w", err)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrWriter, "Exported %s.\n", terminal.Count(x.turns, "turn"))
	return nil
}

type exporter struct {
	client   *client.Client
	out      *bufio.Writer
	redactor *redact.Redactor // nil without --redact
	decoder  events.Decoder
	turns    int
}

var startPrefix = []byte(`{"type":"` + events.TurnStarted + `"`)

// everything prints the records as the log has them. The service reads each page
// while the one before is printed.
func (x *exporter) everything(ctx context.Context, conn *nats.Conn, subjects events.Subjects) error {
	pages := make(chan []byte, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pages)
		return fetchPages(ctx, conn, subjects, pages)
	})
	group.Go(func() error {
		var page struct {
			Records []jsontext.Value `json:"records"`
		}
		for body := range pages {
			err := events.Unmarshal(body, &page)
			for i := 0; i < len(page.Records) && err == nil; i++ {
				err = x.writeLine(page.Records[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// fetchPages reads the stream to its end. Of each page it decodes only the cursor,
// which follows the records.
func fetchPages(ctx context.Context, conn *nats.Conn, subjects events.Subjects, pages chan<- []byte) error {
	for end := (events.StreamPage{More: true}); end.More; {
		query := events.StreamQuery{Paging: events.Paging{Cursor: end.Next, Limit: events.MaxPage}}
		body, err := request(ctx, conn, subjects.Query(events.QueryStream), query, checkLimit)
		if err != nil {
			return err
		}
		end = events.StreamPage{}
		rest := body[max(bytes.LastIndex(body, []byte(`"next":`)), 0):]
		if err := events.Unmarshal(append([]byte("{"), rest...), &end); err != nil {
			return fmt.Errorf("read the cursor of a page: %w", err)
		}
		select {
		case pages <- body:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (x *exporter) writeLine(line []byte) error {
	if x.redactor != nil {
		r, err := store.Decode(&x.decoder, line)
		if err != nil {
			return err
		}
		return x.write(r)
	}
	if bytes.HasPrefix(line, startPrefix) {
		x.turns++
	}
	_, _ = x.out.Write(line) // The writer keeps its error for the next call.
	return x.out.WriteByte('\n')
}

func (x *exporter) matching(ctx context.Context, filter events.Filter) error {
	var keys []events.Key
	for turn, err := range x.client.Turns(ctx, events.TurnsQuery{Filter: filter, Paging: events.Paging{Limit: events.MaxPage}}) {
		if err != nil {
			return err
		}
		keys = append(keys, turn.Key())
	}
	for _, key := range slices.Backward(keys) {
		if err := x.turn(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) turn(ctx context.Context, key events.Key) error {
	for r, err := range x.client.Log(ctx, key) {
		if err == nil {
			err = x.write(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) write(r events.Record) error {
	if r.Event != nil && r.Event.Type == events.TurnStarted {
		x.turns++
	}
	if x.redactor != nil {
		r = x.redactor.Record(r)
	}
	line, err := r.AppendJSON(x.out.AvailableBuffer())
	if err == nil {
		_, err = x.out.Write(append(line, '\n'))
	}
	return err
}
