package web

import (
	"context"
	"fmt"
	"hash/fnv"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// turnsPerConversation bounds the logs that one page reads.
	turnsPerConversation = 20
	// maxBubbles is how many of a turn's messages a conversation shows.
	maxBubbles = 30
)

// conversationView is what conversation.html shows.
type conversationView struct {
	Session   string
	Total     int
	Exchanges []exchange
	// Earlier and Latest are the addresses of other pages, where there are any.
	Earlier, Latest string
}

// An exchange is one turn as its user saw it.
type exchange struct {
	Turn    *events.Turn
	Bubbles []*bubble
	// Omitted counts the messages before those, and Unreadable says why there are none.
	Omitted    int
	Unreadable string
}

func conversationURL(session string) string {
	return "/conversation?" + url.Values{"session": {session}}.Encode()
}

// conversation shows a session's latest turns, oldest first, as a chat does.
func (s site) conversation(r *http.Request) (page, error) {
	ctx, filter := r.Context(), events.Filter{Session: r.FormValue("session")}
	if filter.Session == "" {
		return page{}, events.Errorf(events.ErrInvalidQuery, "a conversation's address needs a session")
	}
	paging := events.Paging{Cursor: r.FormValue("cursor"), Limit: turnsPerConversation}
	listed, err := s.source.Turns(ctx, events.TurnsQuery{Filter: filter, Paging: paging})
	if err != nil {
		return page{}, err
	}
	if len(listed.Turns) == 0 {
		return page{}, events.Errorf(events.ErrNotFound, "session %q has no turns to show", filter.Session)
	}
	version := `"` + fingerprint(listed.Turns) + `"`
	if version == shown(r) {
		return unchanged, nil
	}
	counts, err := s.source.Counts(ctx, events.CountsQuery{Filter: filter})
	if err != nil {
		return page{}, err
	}

	view := conversationView{Session: filter.Session, Total: counts.Turns}
	for i := range slices.Backward(listed.Turns) {
		view.Exchanges = append(view.Exchanges, s.exchange(ctx, &listed.Turns[i]))
	}
	if listed.Next != "" {
		view.Earlier = conversationURL(filter.Session) + "&cursor=" + url.QueryEscape(listed.Next)
	}
	if paging.Cursor != "" {
		view.Latest = conversationURL(filter.Session)
	}
	return page{Title: filter.Session, Version: version, Body: view, template: "conversation.html"}, nil
}

// exchange tells of a log that cannot be read, so that it hides no other turn.
func (s site) exchange(ctx context.Context, t *events.Turn) exchange {
	timeline, err := s.timeline(ctx, t.Key())
	if err != nil {
		return exchange{Turn: t, Unreadable: events.AsError(err).Message}
	}
	all := bubbles(timeline, newWindow(t.Key(), 1, 0, len(timeline.Steps)))
	all = slices.DeleteFunc(all, func(b *bubble) bool { return b == nil || b.Gone })
	omitted := max(0, len(all)-maxBubbles)
	return exchange{Turn: t, Bubbles: all[omitted:], Omitted: omitted}
}

// fingerprint changes when any of some turns does.
func fingerprint(turns []events.Turn) string {
	sum := fnv.New64a()
	for i := range turns {
		fmt.Fprintf(sum, "%q %d %t ", turns[i].Turn, turns[i].Events, turns[i].Imported)
	}
	return fmt.Sprintf("%x", sum.Sum64())
}

// neighbours are the turns before and after one in its session, where there are any.
type neighbours struct{ Previous, Next *events.Turn }

// neighbours finds them for the turn of that name and start. Lists run newest
// first, so it looks ever further ahead rather than read a whole long session.
func (s site) neighbours(ctx context.Context, key events.Key, started time.Time, newest *events.Turn) (n neighbours, err error) {
	for ahead := time.Second; ; ahead *= 16 {
		until := started.Add(ahead)
		reachesNewest := until.After(newest.Started) || ahead > 365*day
		if reachesNewest {
			until = time.Time{}
		}
		n, err = s.around(ctx, key, until)
		if err != nil || n.Next != nil || reachesNewest {
			return n, err
		}
	}
}

// around walks back from a time through a session, to one turn past the named one.
func (s site) around(ctx context.Context, key events.Key, until time.Time) (n neighbours, err error) {
	q := events.TurnsQuery{Filter: events.Filter{Session: key.Session, Until: until}, Paging: events.Paging{Limit: turnsPerConversation}}
	for passed := false; ; {
		listed, err := s.source.Turns(ctx, q)
		for i := range listed.Turns {
			switch t := &listed.Turns[i]; {
			case passed:
				return neighbours{Previous: t, Next: n.Next}, nil
			case t.Turn == key.Turn:
				passed = true
			default:
				n.Next = t
			}
		}
		q.Cursor = listed.Next
		switch {
		case err == nil && q.Cursor != "":
		case passed:
			return n, err
		default: // The list has yet to hold the turn.
			return neighbours{}, err
		}
	}
}
