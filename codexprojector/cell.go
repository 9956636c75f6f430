package codexprojector

import (
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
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

func (t *turn) startCell(id string, s *segment) {
	s.cells++
	s.followed = true
	t.activity(t.tracker.now)
	t.calls[id] = &call{id: id, cell: cellStarted}
}

func (t *turn) cellOutput(c *call, heading string) {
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
	}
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
func cellNamed(arguments view) string {
	var args struct {
		Cell view `json:"cell_id"`
	}
	arguments.object(&args)
	return strings.Trim(string(args.Cell), `"`)
}
