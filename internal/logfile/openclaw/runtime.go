package openclaw

import (
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// runtimeFacts are what the gateway logged about a run, beside its rows.
type runtimeFacts struct {
	config *config
	// status is empty if no end was logged. It is used only where the rows show
	// no end, since the gateway logs an error for any empty stop.
	status events.Status
	ended  time.Time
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

func (s *session) addRuntime(l *line) error {
	if l.Type != "trace.metadata" && l.Type != "session.ended" {
		return nil
	}
	run := clipID(l.RunID)
	if s.runtime[run] == nil {
		s.runtime[run] = &runtimeFacts{}
	}
	if l.Type == "session.ended" {
		return s.runtime[run].readEnd(l)
	}
	s.runtime[run].readConfig(l)
	return nil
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
	f.ended, err = parseTime(l.TS)
	return err
}
