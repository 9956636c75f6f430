package codexprojector

import (
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/chattool"
)

// Runtime is the runtime of every translated turn.
const Runtime = "codex"

// DefaultMessageTool is the name of the tool that posts to the chat.
const DefaultMessageTool = chattool.DefaultName

// DefaultHousekeeping lists Codex's own tools that tell the model nothing.
func DefaultHousekeeping() []string { return []string{planTool, sleepTool} }

// The evidence that a turn rests on, as [events.Provenance] reports it.
const (
	EvidenceRaw     = "raw events"
	EvidenceUsage   = "usage boundaries only"
	EvidenceRollout = "rollout"
)

// Options say what Codex's messages do not. The zero value is ready.
type Options struct {
	// MessageTool names the dynamic or MCP tool that posts to the chat, in any
	// namespace. It defaults to [DefaultMessageTool].
	MessageTool string
	// Housekeeping names the tools that do not make progress stale. Nil means
	// [DefaultHousekeeping].
	Housekeeping []string
	// Mode and Chat go on every turn but a sub-agent's. They may be empty.
	Mode events.Mode
	Chat events.Chat
	// Posted returns the text that the host posts for a closing text, or ""
	// if it posts none. Codex cannot see that post, so in automatic mode it is
	// reported as an inferred reply. Leave it nil if the host reports its own.
	Posted func(closing string) string
}

func (o Options) withDefaults() Options {
	if o.MessageTool == "" {
		o.MessageTool = DefaultMessageTool
	}
	if o.Housekeeping == nil {
		o.Housekeeping = DefaultHousekeeping()
	}
	return o
}
