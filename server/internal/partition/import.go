package partition

import (
	"context"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// importHistory adds records that were decided elsewhere, whole or not at all.
func (p *Partition) importHistory(ctx context.Context, history []events.Record) (answer events.ImportAnswer, err error) {
	var keys []events.Key
	byTurn := map[events.Key][]events.Record{}
	for _, r := range history {
		if isImportedMark(r) {
			continue
		}
		if r.Decision != nil {
			r.Decision = r.Decision.Logged()
		}
		if byTurn[r.Key()] == nil {
			keys = append(keys, r.Key())
		}
		byTurn[r.Key()] = append(byTurn[r.Key()], r)
	}
	mark := p.draft.mark()
	for _, key := range keys {
		if err := p.importTurn(ctx, key, byTurn[key], &answer); err != nil {
			p.undo(mark)
			return events.ImportAnswer{}, err
		}
	}
	if err := p.draft.checkSize(mark, maxAddition); err != nil {
		p.undo(mark)
		return events.ImportAnswer{}, err
	}
	p.draft.imported += answer.Stored
	return answer, nil
}

func (p *Partition) importTurn(ctx context.Context, key events.Key, records []events.Record, answer *events.ImportAnswer) *events.Error {
	if e := records[0].Event; e == nil || e.Position < 1 {
		return events.Errorf(events.ErrInvalidEvent, "the records of turn %q must begin with an event that has its position, as in an export", key.Turn)
	}
	t, refusal := p.open(ctx, key)
	if refusal != nil {
		return refusal
	}
	length := 0
	if t != nil {
		length = t.state.Len()
	}
	known := slices.IndexFunc(records, func(r events.Record) bool { return r.Event != nil && r.Event.Position > length })
	if known < 0 {
		known = len(records)
	}
	if known > 0 {
		if err := p.compare(ctx, t, records[:known]); err != nil {
			return err
		}
	}
	fresh := records[known:]
	answer.Skipped += countEvents(records[:known])
	answer.Stored += countEvents(fresh)
	switch {
	case len(fresh) == 0:
		return nil
	case fresh[0].Event.Position != length+1:
		return conflict(key, "has %d events stored, and the import goes on from event %d", length, fresh[0].Event.Position)
	case t != nil && t.state.Live():
		return conflict(key, "is running here, and an import would stop its timers")
	case t == nil:
		t = p.create(key)
	}
	if err := guard(func() error { return p.addHistory(t, fresh) }); err != nil {
		p.undo(p.draft.mark(), t)
		return events.Errorf(events.ErrInvalidEvent, "the records are not a turn's log: %v", err)
	}
	return nil
}

func (p *Partition) addHistory(t *turn, records []events.Record) error {
	for _, r := range records {
		if err := t.state.Apply(r); err != nil {
			return err
		}
	}
	end := events.Record{Mark: &events.Mark{Session: t.Key.Session, Turn: t.Key.Turn, Kind: events.MarkImported, Time: t.state.Now}}
	if err := t.state.Apply(end); err != nil {
		return err
	}
	return p.add(t, append(records, end), true)
}

// compare checks records against the stored ones at the same positions.
func (p *Partition) compare(ctx context.Context, t *turn, records []events.Record) *events.Error {
	first, position := records[0].Event.Position, 0
	history, err := p.history(ctx, t)
	if err != nil {
		return events.AsError(err)
	}
	for _, e := range history {
		for stored, err := range e.Records(&p.decoder) {
			switch {
			case err != nil:
				return Unavailable(err)
			case stored.Event != nil && len(records) == 0:
				return nil
			case stored.Event != nil:
				position = stored.Event.Position
			}
			if position < first || isImportedMark(stored) {
				continue
			}
			if len(records) == 0 || fingerprint(stored) != fingerprint(records[0]) {
				return conflict(t.Key, "is stored already, and differs at event %d", position)
			}
			records = records[1:]
		}
	}
	if len(records) > 0 {
		return conflict(t.Key, "is stored already, and differs at event %d", position)
	}
	return nil
}

// fingerprint is the part of a record that two copies of one turn must agree on. It
// leaves out what depends on when, or by which release, they were read.
func fingerprint(r events.Record) string {
	switch {
	case r.Decision != nil:
		return r.Decision.Code()
	case r.Mark != nil:
		return string(r.Mark.Kind)
	}
	e := *r.Event
	e.At, e.Meta = time.Time{}, nil
	line, _ := events.Marshal(&e) // It was decoded from JSON.
	return string(line)
}

func conflict(key events.Key, format string, args ...any) *events.Error {
	return events.Errorf(events.ErrConflict, "turn %q of session %q "+format, append([]any{key.Turn, key.Session}, args...)...)
}

func isImportedMark(r events.Record) bool { return r.Mark != nil && r.Mark.Kind == events.MarkImported }

func countEvents(records []events.Record) (n int) {
	for _, r := range records {
		if r.Event != nil {
			n++
		}
	}
	return n
}
