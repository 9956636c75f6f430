package events

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Subjects builds NATS subjects under one prefix.
type Subjects string

// DefaultSubjects is the prefix that the service uses unless told another.
const DefaultSubjects Subjects = "turnkeeper"

// DefaultRuntime stands in subjects for the runtime of a turn that names none.
const DefaultRuntime = "default"

// Query names an endpoint under <prefix>.query.
type Query string

// The values of Query, each with what it takes and returns.
const (
	QueryTurn    Query = "turn"    // Key, Turn
	QueryLog     Query = "log"     // LogQuery, LogPage
	QueryTurns   Query = "turns"   // TurnsQuery, TurnsPage
	QueryCounts  Query = "counts"  // CountsQuery, Counts
	QueryPending Query = "pending" // PendingQuery, DecisionsPage
	QueryStream  Query = "stream"  // StreamQuery, StreamPage
	QueryFeed    Query = "feed"    // FeedQuery, DecisionsPage
)

// Submit is where a session's events go. Here and below, an empty id gives the
// wildcard that matches any.
func (s Subjects) Submit(session string) string { return string(s) + ".submit." + token(session) }

// Import is where a session's history goes, as records.
func (s Subjects) Import(session string) string { return string(s) + ".import." + token(session) }

// Forget is where an operator has a session erased.
func (s Subjects) Forget() string { return string(s) + ".forget" }

// Heartbeat is where workers say that they live.
func (s Subjects) Heartbeat() string { return string(s) + ".heartbeat" }

// Events is where a turn's committed events appear.
func (s Subjects) Events(session, turn string) string {
	return string(s) + ".events." + token(session) + "." + token(turn)
}

// Decisions is where a turn's committed decisions appear.
func (s Subjects) Decisions(runtime, session, turn string) string {
	return string(s) + ".decisions." + token(runtime) + "." + token(session) + "." + token(turn)
}

// Query is where a query is answered.
func (s Subjects) Query(q Query) string { return string(s) + ".query." + string(q) }

func token(id string) string {
	if id == "" {
		return "*"
	}
	return EscapeToken(id)
}

// EscapeToken makes any id one subject token. Letters, digits and -_:@+=/~ stay
// as they are; every other byte becomes %XX.
func EscapeToken(id string) string {
	if !strings.ContainsFunc(id, needsEscape) {
		return id
	}
	var b strings.Builder
	for len(id) > 0 {
		r, size := utf8.DecodeRuneInString(id)
		if needsEscape(r) {
			for i := range size {
				fmt.Fprintf(&b, "%%%02X", id[i])
			}
		} else {
			b.WriteString(id[:size])
		}
		id = id[size:]
	}
	return b.String()
}

// UnescapeToken reverses [EscapeToken].
func UnescapeToken(token string) (string, error) { return url.PathUnescape(token) }

// needsEscape keeps to ASCII, so that clients in any language agree on a
// subject whichever Unicode version they know.
func needsEscape(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_:@+=/~", r)
}
