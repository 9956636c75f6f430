package codexprojector

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// cellState follows a code cell: a script of the model's that calls tools. The
// cell is no call itself, so a cell that only sends a message is only a send.
type cellState uint8

const (
	notACell    cellState = iota
	cellStarted           // nothing has been reported for it
	cellLive              // it went on running after its output, as an open tool
)

// How Codex begins the output of a cell, or of a wait for one.
const (
	cellRunning = "Script running with cell ID "
	cellFailed  = "Script failed"
)

// toolUse matches a call in a cell's script.
var toolUse = regexp.MustCompile(`\btools\s*[.\[]`)

func (t *turn) startCell(id string, s *segment, script loose.Value) {
	s.cells++
	s.followed = true
	s.scripts = append(s.scripts, string(script))
	t.activity(t.tracker.now)
	t.calls[id] = &call{id: id, cell: cellStarted}
}

// cellOutput notes what a cell told the model. A failure, or anything that it
// printed beside the results of its sends, is work that no item shows.
func (t *turn) cellOutput(c *call, output loose.Value) {
	heading := heading(output)
	delete(t.calls, c.id)
	s := t.current
	if s == nil {
		return
	}
	if rest, live := strings.CutPrefix(heading, cellRunning); live {
		s.cells--
		c = t.startCall(c.id, cellTool, nil, time.Time{})
		c.cell = cellLive
		if t.cells == nil {
			t.cells = map[string]*call{}
		}
		t.cells[rest[:strings.IndexAny(rest+`"`, `\" `)]] = c
		return
	}
	failed := strings.HasPrefix(heading, cellFailed)
	if s.sends == 0 || s.sends < s.calls || !failed && !s.printsNews(output) {
		return
	}
	status := events.StatusOK
	if failed {
		status = events.StatusError
	}
	s.cells--
	t.finishTool(t.startCall(c.id, cellTool, nil, time.Time{}), status, time.Time{})
}

// printsNews reports whether a cell's output holds more than what its sends answered.
func (s *segment) printsNews(output loose.Value) bool {
	texts := output.Texts()
	if len(texts) > 0 {
		_, texts[0], _ = strings.Cut(texts[0], outputHeading)
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		text = strings.TrimSpace(text)
		echoes := func(answer string) bool { return answer != "" && strings.Contains(text, answer) }
		return text != "" && !slices.ContainsFunc(s.answers, echoes) && chattool.Verdict("", text).Status == ""
	})
}

// hidesCalls reports whether the segment's scripts have more calls than left an item.
func (s *segment) hidesCalls() bool {
	written := 0
	for _, script := range s.scripts {
		written += len(toolUse.FindAllStringIndex(strings.ReplaceAll(script, `\n`, " "), s.nested+1))
	}
	return written > s.nested
}

func (t *turn) waitOutput(wait *call, heading string) {
	if cell := t.cells[wait.waitsFor]; cell != nil && !strings.HasPrefix(heading, cellRunning) {
		delete(t.cells, wait.waitsFor)
		status := events.StatusOK
		if strings.HasPrefix(heading, cellFailed) {
			status = events.StatusError
		}
		t.finishTool(cell, status, time.Time{})
	}
	t.finishTool(wait, events.StatusOK, time.Time{})
}

// cellNamed returns the cell id in the arguments of a wait.
func cellNamed(arguments loose.Value) string {
	var args struct {
		Cell loose.Value `json:"cell_id"`
	}
	arguments.Object(&args)
	return strings.Trim(string(args.Cell), `"`)
}
