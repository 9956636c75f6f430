package codexprojector

import (
	"strings"

	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// The types of rollout line that are read.
const (
	lineSession      = "session_meta"
	lineContext      = "turn_context"
	lineEvent        = "event_msg"
	lineResponseItem = "response_item"
	lineCompacted    = "compacted"
)

// rolloutLine holds all that is read of any line.
type rolloutLine struct {
	Timestamp loose.Value    `json:"timestamp"`
	Ordinal   loose.Value    `json:"ordinal"`
	Type      string         `json:"type"`
	Payload   rolloutPayload `json:"payload"`
	Metadata  struct {
		CompactionOutput bool `json:"compaction_output"`
	} `json:"metadata"`
	// ID is in the first line of a file whose lines have no envelope.
	ID string `json:"id"`
}

type rolloutPayload struct {
	rawJSON
	Passthrough struct {
		TurnID string `json:"turn_id"`
	} `json:"internal_chat_message_metadata_passthrough"`

	Parent      string      `json:"parent_thread_id"`
	Source      loose.Value `json:"source"`
	ForkedFrom  string      `json:"forked_from_id"`
	HistoryMode string      `json:"history_mode"`
	Model       string      `json:"model"`

	TurnID      string `json:"turn_id"`
	RootTurnID  string `json:"root_turn_id"`
	Attribution struct {
		Trigger string `json:"turn_trigger"`
	} `json:"turn_attribution"`
	Item        itemJSON    `json:"item"`
	Message     loose.Value `json:"message"`
	LastMessage loose.Value `json:"last_agent_message"`
	StartedAt   loose.Value `json:"started_at_ms"`
	Error       loose.Value `json:"error"`
	Info        *struct {
		Total struct {
			Tokens loose.Value `json:"total_tokens"`
		} `json:"total_token_usage"`
		Last struct {
			Input  loose.Value `json:"input_tokens"`
			Output loose.Value `json:"output_tokens"`
		} `json:"last_token_usage"`
	} `json:"info"`
}

// decode reads a line. The earliest releases wrote a header and then bare items
// of the transcript, which get the envelope that they lack.
func (l *rolloutLine) decode(line []byte) error {
	err := loose.Decode(line, l)
	switch {
	case err != nil:
	case l.Type == "" && l.ID != "" && l.Timestamp.Present():
		l.Type, l.Payload.ID = lineSession, l.ID
	case l.Type == "message", l.Type == "reasoning", strings.HasSuffix(l.Type, "_call"), strings.HasSuffix(l.Type, "_output"):
		l.Type = lineResponseItem
		err = loose.Decode(line, &l.Payload.rawJSON)
	}
	return err
}

// isSubAgent reads a thread's source, which rollouts and the wire spell alike but for case.
func isSubAgent(source loose.Value) bool {
	var kinds struct {
		SubAgent loose.Value `json:"subagent,case:ignore"`
		Internal loose.Value `json:"internal"`
	}
	return source.Object(&kinds) && (kinds.SubAgent.Present() || kinds.Internal.Present())
}
