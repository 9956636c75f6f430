package logfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// OpenClaw is a transcript, a trajectory export or an agent's SQLite file.
const OpenClaw Format = "openclaw"

var (
	openclawReader = reader{
		format:    OpenClaw,
		matchPath: isTrajectory, readPath: readTrajectory,
		matchLine: openclaw.Recognizes, readLines: readOpenClawLines,
	}
	openclawDatabaseReader = reader{format: OpenClaw, matchPath: isSQLite, readPath: readAgentDatabase}
)

func isTrajectory(folder string) bool {
	file, err := os.Open(filepath.Join(folder, openclaw.TrajectoryEvents))
	if err != nil {
		return false
	}
	defer file.Close()
	for first, err := range jsonl.Values(file) {
		return err == nil && openclaw.OpensTrajectory(first.JSON)
	}
	return false
}

func readTrajectory(folder string, o Options) records {
	return func(yield func(events.Record, error) bool) {
		file, err := os.Open(filepath.Join(folder, openclaw.TrajectoryEvents))
		if err != nil {
			yield(events.Record{}, err)
			return
		}
		defer file.Close()
		for r, err := range readOpenClawLines(jsonl.Values(file), file.Name(), o) {
			if err != nil {
				err = fmt.Errorf("%s: %w", openclaw.TrajectoryEvents, err)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

func readOpenClawLines(lines values, path string, o Options) records {
	var exported time.Time
	if filepath.Base(path) == openclaw.TrajectoryEvents {
		var err error
		if exported, err = openclaw.ExportTime(filepath.Dir(path)); err != nil {
			o.Warn(err.Error() + "; an unfinished run is shown as of its last row")
		}
	}
	return translateRuns(openclaw.Read(lines, exported), o)
}

// isSQLite reads only regular files, since a look at a pipe would use it up.
func isSQLite(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, len(openclaw.DatabaseHeader))
	_, err = io.ReadFull(file, header)
	return err == nil && string(header) == openclaw.DatabaseHeader
}

func readAgentDatabase(path string, o Options) records {
	return translateRuns(openclaw.ReadDatabase(path), o)
}

// doubt is a setting that a source may leave unsaid and a flag supplies.
type doubt struct{ unsaid, assumed, flag string }

var (
	modeDoubt = doubt{"the reply mode", "automatic", "--mode tool_only"}
	chatDoubt = doubt{"the kind of chat", "direct", "--chat group"}
)

func (d doubt) sentence(verdict string) string {
	return fmt.Sprintf("OpenClaw did not record %s, so %s was assumed; %s gives %s", d.unsaid, d.assumed, d.flag, verdict)
}

func translateRuns(runs iter.Seq2[*openclaw.Run, error], o Options) records {
	return func(yield func(events.Record, error) bool) {
		doubted, unknown, read := map[doubt]int{}, map[string]bool{}, 0
		for run, err := range runs {
			if errors.Is(err, openclaw.ErrOtherDatabase) {
				err = fmt.Errorf("%w; %w", ErrNotALog, err)
			}
			if err != nil {
				warnOfDoubts(doubted, o)
				yield(events.Record{}, err)
				return
			}
			read++
			for _, role := range run.UnknownRoles {
				if !unknown[role] {
					unknown[role] = true
					o.Warn(fmt.Sprintf("messages with the unknown role %q were passed over, so a verdict may be wrong", role))
				}
			}
			list, d := translateRun(run, o)
			if d != nil {
				doubted[*d]++
				list[0].Meta = events.Provenance{Caveat: d.sentence("another verdict.")}.Meta()
			}
			for i := range list {
				if !yield(events.Record{Event: &list[i]}, nil) {
					return
				}
			}
		}
		if warnOfDoubts(doubted, o); read == 0 {
			o.Warn("no OpenClaw run in it has a model response yet")
		}
	}
}

func warnOfDoubts(doubted map[doubt]int, o Options) {
	for _, d := range []doubt{modeDoubt, chatDoubt} {
		if n := doubted[d]; n == 1 {
			o.Warn(d.sentence("1 turn another verdict"))
		} else if n > 1 {
			o.Warn(d.sentence(fmt.Sprintf("%d turns another verdict", n)))
		}
	}
}

// translateRun also returns the unsaid setting that the verdict depends on, if
// there is one. The mode decides which posts are inferred, so finding that out
// takes a second translation and not only a second settlement.
func translateRun(run *openclaw.Run, o Options) ([]events.Event, *doubt) {
	chat := run.Chat(o.Chat)
	mode := run.Mode(chat, o.Mode)
	list := run.Events(mode, chat)
	if mode != "" && chat != "" {
		return list, nil
	}
	assumed := verdictOf(list)
	switch {
	case mode == "" && !slices.Equal(assumed, verdictOf(run.Events(events.ModeToolOnly, chat))):
		return list, &modeDoubt
	case chat == "" && !slices.Equal(assumed, verdictOf(run.Events(run.Mode(events.ChatGroup, o.Mode), events.ChatGroup))):
		return list, &chatDoubt
	}
	return list, nil
}

// verdictOf settles one turn under the default policy, and returns its delivery,
// decisions and findings.
func verdictOf(list []events.Event) []string {
	turn, policies := projector.New(list[0].Key()), settlement.DefaultPolicies()
	step := func(e events.Event, at time.Time) bool {
		e.At = at
		_, err := settlement.Step(turn, &e, policies, nil)
		return err == nil // Whoever reads the events meets the same fault, and reports it.
	}
	for _, e := range list {
		tick := events.Event{Type: events.Tick, Session: e.Session, Turn: e.Turn}
		for due, ok := settlement.Deadline(turn); ok && !due.After(e.Time) && step(tick, due); {
			due, ok = settlement.Deadline(turn)
		}
		step(e, e.Time)
	}
	view := turn.View()
	verdict := []string{string(view.Delivery)}
	for i := range view.Decisions {
		verdict = append(verdict, view.Decisions[i].Code())
	}
	for _, finding := range view.Findings {
		verdict = append(verdict, string(finding))
	}
	return verdict
}
