package openclaw

import (
	"cmp"
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// runtimeFacts are what was logged about a run, beside its rows.
type runtimeFacts struct {
	run     string
	hasRun  bool
	trigger string
	config  *config
	// toolOnly is true if the gateway noted that only the message tool could reply.
	toolOnly bool
	// cancelled is true if our plugin cancelled the post that followed the run.
	cancelled bool

	started, ended time.Time
	// status is empty if no end was logged. It is used only where the rows show
	// no end, since the gateway logs an error for any empty stop.
	status events.Status
	// restarted is true if the gateway, and not the user, aborted the run.
	restarted bool
}

// config is the part of OpenClaw's configuration that sets the reply mode.
type config struct {
	Messages struct {
		VisibleReplies any `json:"visibleReplies"`
		GroupChat      struct {
			VisibleReplies any `json:"visibleReplies"`
		} `json:"groupChat"`
	} `json:"messages"`
	// Truncated marks a snapshot that was cut for its size.
	Truncated bool `json:"truncated"`
}

func (c *config) mode(chat events.Chat) events.Mode {
	setting := c.Messages.VisibleReplies
	if group := c.Messages.GroupChat.VisibleReplies; chat == events.ChatGroup && group != nil {
		setting = group
	}
	if setting == "message_tool" {
		return events.ModeToolOnly
	}
	return events.ModeAutomatic
}

func (s *session) factsOf(run string) *runtimeFacts {
	if s.facts[run] == nil {
		s.facts[run] = &runtimeFacts{run: run, toolOnly: s.listed.toolOnly[run], cancelled: s.listed.cancelled[run]}
	}
	return s.facts[run]
}

func (s *session) addRuntime(l *line) error {
	switch l.Type {
	case "session.started":
		facts := s.factsOf(l.RunID)
		if facts.started.IsZero() {
			s.rowless = append(s.rowless, facts)
		}
		return facts.readStart(l)
	case "trace.metadata":
		s.factsOf(l.RunID).readConfig(l)
	case "session.ended":
		return s.factsOf(l.RunID).readEnd(l)
	}
	return nil
}

// readStart also forgets an earlier end, since each attempt of a run logs both.
func (f *runtimeFacts) readStart(l *line) (err error) {
	var start struct {
		Trigger string `json:"trigger"`
	}
	if decode(l.Data, &start) == nil {
		f.trigger = cmp.Or(f.trigger, start.Trigger)
	}
	f.status = ""
	if f.started.IsZero() {
		f.started, err = parseTime(l.TS)
	}
	return err
}

// readConfig leaves the mode unknown if the snapshot is missing or was redacted.
func (f *runtimeFacts) readConfig(l *line) {
	var data struct {
		Config struct {
			Redacted *config `json:"redacted"`
		} `json:"config"`
	}
	if decode(l.Data, &data) == nil && data.Config.Redacted != nil && !data.Config.Redacted.Truncated {
		f.config = data.Config.Redacted
	}
}

func (f *runtimeFacts) readEnd(l *line) (err error) {
	var end struct {
		Status   string `json:"status"`
		Aborted  bool   `json:"aborted"`
		TimedOut bool   `json:"timedOut"`
		Reason   string `json:"stopReason"`
	}
	if len(l.Data) > 0 {
		if err := decode(l.Data, &end); err != nil {
			return fmt.Errorf("read session.ended: %w", err)
		}
	}
	switch {
	case end.TimedOut:
		f.status = events.StatusTimeout
	case end.Aborted || end.Status == "interrupted":
		f.status = events.StatusAborted
	case end.Status == "error":
		f.status = events.StatusError
	default:
		f.status = events.StatusOK
	}
	f.restarted = end.Reason == "restart"
	f.ended, err = parseTime(l.TS)
	return err
}
