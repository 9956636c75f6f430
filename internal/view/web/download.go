package web

import (
	"net/http"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/redact"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// offer is how a turn can be taken away from the page, and replayed.
type offer struct {
	PlainURL, RedactedURL string
	// File is the name that the plain log is saved under.
	File string
	// Command replays the turn straight from a service. Files have none.
	Command string
}

func (s site) offer(key events.Key) offer {
	o := offer{PlainURL: "/log?" + keyQuery(key), RedactedURL: "/redacted-log?" + keyQuery(key), File: logFile(key)}
	if !s.recorded {
		o.Command = "turnkeeper export --session=" + terminal.ShellWord(key.Session) +
			" | turnkeeper replay --turn=" + terminal.ShellWord(key.Turn) + " -"
	}
	return o
}

// logFile is a name that any file system and shell takes, whatever the ids are.
func logFile(key events.Key) string { return "turn-" + events.DecisionID(key, 0)[:8] + ".jsonl" }

func (s site) plainLog(r *http.Request) (page, error) {
	log, err := s.requestedLog(r)
	if err != nil {
		return page{}, err
	}
	key, _ := keyOf(r) // The log was found by it.
	return download(logFile(key), log)
}

func (s site) redactedLog(r *http.Request) (page, error) {
	log, err := s.requestedLog(r)
	if err != nil {
		return page{}, err
	}
	redactor := redact.New()
	for i := range log {
		log[i] = redactor.Record(log[i])
	}
	// A name made from the real ids would let a guess at them be checked.
	return download("redacted-"+logFile(log[0].Key()), log)
}

func (s site) requestedLog(r *http.Request) ([]events.Record, error) {
	key, err := keyOf(r)
	if err != nil {
		return nil, err
	}
	return s.log(r.Context(), key)
}

// download writes a log as `turnkeeper export` does.
func download(name string, log []events.Record) (p page, err error) {
	p.filename = name
	for _, record := range log {
		if record.Decision != nil {
			record.Decision = record.Decision.Logged()
		}
		if p.file, err = record.AppendJSON(p.file); err != nil {
			return page{}, err
		}
		p.file = append(p.file, '\n')
	}
	return p, nil
}
