package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/urfave/cli/v3"
	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/replay"
)

const (
	// importWindow is about how many bytes of records are sent at a time.
	importWindow = 8 << 20
	// importsAtOnce fills the service's commits, and leaves it room for other queries.
	importsAtOnce = 128
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "store recorded turns in the service as history, with no timers and nothing pending",
		ArgsUsage: "PATH...",
		Description: `A service's export is stored as it was recorded. Any other file is decided as replay
decides it. A folder is searched for logs, and - is stdin.
What the service has already is skipped, so it is safe to run again.
A turn that differs from the stored one of its name is left out, and the exit code is 1.

Examples:
   turnkeeper import backup.jsonl
   turnkeeper import ~/.codex/sessions
   turnkeeper export --nats nats://old:4222 | turnkeeper import --nats nats://new:4222 -`,
		Flags: slices.Concat(inputFlags(), connectionFlags(), []cli.Flag{
			&cli.StringFlag{Name: "policy", TakesFile: true, Usage: "decide what is not an export under the policy in `FILE`"},
			&cli.BoolFlag{Name: "json", Usage: "print the totals as JSON"},
		}),
		Action: runImport,
	}
}

func runImport(ctx context.Context, cmd *cli.Command) error {
	read, err := inputOptions(cmd)
	if err != nil {
		return err
	}
	options, err := replayOptions(cmd)
	if err != nil {
		return err
	}
	go keepHeadroom(ctx)
	return withService(ctx, cmd, func(c *client.Client) error {
		im := &importer{cmd: cmd, client: c, conflicts: map[events.Key]bool{}}
		err := im.files(ctx, read, options)
		err = errors.Join(err, im.wait())
		if err != nil && im.total.Stored > 0 {
			err = fmt.Errorf("%w; %s stored before that, and it is safe to run import again", err, terminal.Count(im.total.Stored, "event"))
		}
		if err != nil {
			return err
		}
		if cmd.Bool("json") {
			err = printJSON(cmd.Writer, im.total)
		} else {
			_, err = fmt.Fprintf(cmd.Writer, "Stored %s; %d there already.\n", terminal.Count(im.total.Stored, "event"), im.total.Skipped)
		}
		if err == nil && len(im.conflicts) > 0 {
			return exitCode(exitFound)
		}
		return err
	})
}

type importer struct {
	cmd    *cli.Command
	client *client.Client
	// replayer decides the turns that are no exports, and replayed has the file of each.
	replayer *replay.Replayer
	replayed map[events.Key]string
	// window holds whole steps that wait to be sent, and size their rough bytes.
	window []events.Record
	size   int
	// sending is the window before, which is stored while this one is read.
	sending chan error

	mu        sync.Mutex
	total     events.ImportAnswer
	conflicts map[events.Key]bool
}

// files stores exported turns as they are, and the others as they are decided.
func (im *importer) files(ctx context.Context, read logfile.Options, options replay.Options) error {
	options.NoLog, options.Logged = true, im.add
	im.replayer, im.replayed = replay.New(options), map[events.Key]string{}
	files, unreadable := logfile.Find(im.cmd.Args().Slice())
	logs := 0
	for _, f := range files {
		if f.PassedOver(nil) {
			continue
		}
		unread, err := im.file(ctx, f, read)
		switch {
		case err != nil:
			return err
		case unread == nil:
			logs++
		case f.Named:
			return unread
		case !f.PassedOver(unread):
			unreadable = append(unreadable, unread)
		}
	}
	if _, err := im.replayer.Results(); err != nil { // It decides the events that it held back.
		return err
	}
	if logs == 0 && len(unreadable) == 0 {
		return errNoLogs
	}
	return errors.Join(append(unreadable, im.flush(ctx))...)
}

// file stores one file. Unread is what kept it from being read to its end.
func (im *importer) file(ctx context.Context, f logfile.File, read logfile.Options) (unread, err error) {
	for step, unread := range steps(f.Path, read) {
		if unread != nil {
			return unread, nil
		}
		key := step[0].Key()
		if e := step[0].Event; e != nil && e.Type == events.TurnStarted && !hasPolicy(step) {
			// A folder may tell of a runtime's turn twice, as a database and its export do.
			if im.replayed[key] == "" || e.Runtime == "" {
				im.replayed[key] = f.Path
			}
		}
		switch im.replayed[key] {
		case "":
			im.add(step)
		case f.Path:
			for i := 0; i < len(step) && err == nil; i++ {
				err = im.replayer.Add(step[i])
			}
		}
		if err == nil && im.size >= importWindow {
			err = im.flush(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// hasPolicy tells a service's record of a turn.started from a runtime's.
func hasPolicy(step []events.Record) bool {
	return slices.ContainsFunc(step, func(r events.Record) bool { return r.Mark != nil && r.Mark.Kind == events.MarkPolicy })
}

// steps yields each event of a file with the marks and decisions that follow it.
func steps(path string, o logfile.Options) iter.Seq2[[]events.Record, error] {
	return func(yield func([]events.Record, error) bool) {
		var (
			step             []events.Record
			exported, cutOff bool
		)
		warn := o.Warn
		o.Warn = func(message string) {
			cutOff = true // unless a record follows
			warn(message)
		}
		for r, err := range logfile.Read(path, o) {
			if err != nil {
				yield(nil, err)
				return
			}
			if len(step) > 0 && (r.Event != nil || r.Key() != step[0].Key()) {
				if !yield(step, nil) {
					return
				}
				step = nil
			}
			step, cutOff = append(step, r), false
			exported = exported || r.Event == nil || r.Event.Position > 0
		}
		// An event that is stored without its decisions would never get them.
		if exported && cutOff {
			warn(path + ": its last event was left out, since its decisions may be cut off too")
		} else if len(step) > 0 {
			yield(step, nil)
		}
	}
}

func (im *importer) add(records []events.Record) {
	const overhead = 600
	for _, r := range records {
		if im.size += overhead; r.Event != nil {
			im.size += len(r.Event.Text) + len(r.Event.Meta)
		}
	}
	im.window = append(im.window, records...)
}

// flush starts to send the window, once the one before is stored.
func (im *importer) flush(ctx context.Context) error {
	if err := im.wait(); err != nil {
		return err
	}
	records := slices.DeleteFunc(im.window, func(r events.Record) bool { return im.conflicts[r.Key()] })
	sending := make(chan error, 1)
	im.window, im.size, im.sending = nil, 0, sending
	go func() {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(importsAtOnce)
		for _, session := range groupBy(records, func(r events.Record) string { return r.Key().Session }) {
			group.Go(func() error { return im.store(ctx, session) })
		}
		sending <- group.Wait()
	}()
	return nil
}

func (im *importer) wait() error {
	sending := im.sending
	if im.sending = nil; sending == nil {
		return nil
	}
	return <-sending
}

// store imports one session's records. If they conflict it goes turn by turn, so
// that only the turns at fault are left out.
func (im *importer) store(ctx context.Context, records []events.Record) error {
	bounded, cancel := context.WithTimeout(ctx, outageLimit)
	defer cancel()
	answer, err := im.client.Import(bounded, records)
	if errors.Is(err, events.ErrConflict) {
		if turns := groupBy(records, events.Record.Key); len(turns) > 1 {
			for _, turn := range turns {
				if err := im.store(ctx, turn); err != nil {
					return err
				}
			}
			return nil
		}
	}

	im.mu.Lock()
	defer im.mu.Unlock()
	im.total.Stored += answer.Stored
	im.total.Skipped += answer.Skipped
	if errors.Is(err, events.ErrConflict) {
		im.conflicts[records[0].Key()] = true
		warn(im.cmd, err.Error())
		return nil
	}
	return err
}
