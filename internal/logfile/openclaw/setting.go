package openclaw

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// place is a chat, as far as a session key names it.
type place struct {
	chat                events.Chat
	channel, id, thread string
	// unattended is true for the session of a sub-agent or a scheduled job.
	unattended bool
}

// placeOf reads a key such as agent:main:telegram:group:-100:topic:7.
func placeOf(sessionKey string) (p place) {
	parts := strings.Split(sessionKey, ":")
	if len(parts) > 2 && parts[0] == "agent" {
		parts = parts[2:] // An agent may have any name.
	}
	p.unattended = parts[0] == "subagent" || parts[0] == "cron"
	i := slices.IndexFunc(parts, func(part string) bool { return part == "group" || part == "channel" || part == "direct" })
	if i < 0 {
		return p
	}
	p.chat = events.ChatGroup
	if parts[i] == "direct" {
		p.chat = events.ChatDirect
	}
	if i > 0 {
		p.channel = parts[0]
	}
	rest := parts[i+1:]
	if n := len(rest); n > 2 && (rest[n-2] == "topic" || rest[n-2] == "thread") {
		rest, p.thread = rest[:n-2], rest[n-1]
	}
	p.id = strings.Join(rest, ":")
	return p
}

// mode returns the reply mode that the source shows for a kind of chat. It is
// empty if the source shows none.
func (q *request) mode(here place, chat events.Chat) events.Mode {
	in, facts := cmp.Or(q.input, &input{}), q.runs[0].facts
	switch {
	case facts.toolOnly, in.toolOnly, q.recovered, here.unattended && facts.trigger != "cron":
		return events.ModeToolOnly
	case in.described, here.unattended:
		return events.ModeAutomatic
	case facts.config != nil:
		return facts.config.mode(chat)
	case q.session.listed.complete && facts.status != "":
		return events.ModeAutomatic
	default:
		return ""
	}
}

// expect says whether a reply was owed, and whether that is a guess.
func (q *request) expect(here place) (expect events.Expect, guessed bool) {
	first := q.runs[0]
	in := cmp.Or(q.input, &input{mentioned: true})
	trigger := cmp.Or(first.facts.trigger, "user")
	switch {
	case here.unattended, in.internal, strings.HasPrefix(first.id, announcePrefix), trigger != "user" && trigger != "manual":
		return events.ExpectOptional, false
	case here.chat != events.ChatGroup, in.mentioned, q.recovered:
		return "", false
	case in.described:
		return events.ExpectOptional, false
	case first.wasPressed():
		return "", false
	default:
		return events.ExpectOptional, true
	}
}

// wasPressed reports whether OpenClaw called the model again after it had
// stopped, which it does only where it requires a reply.
func (r *run) wasPressed() bool {
	stopped := slices.IndexFunc(r.rows, func(r *row) bool { return r.kind == rowResponse && r.stop == events.StopStop })
	return stopped >= 0 && slices.ContainsFunc(r.rows[stopped+1:], isResponse)
}

func isResponse(r *row) bool { return r.kind == rowResponse }
