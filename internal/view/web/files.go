package web

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/replay"
)

// Files is the [Source] of turns that were replayed from files. The service's
// own index filters and counts them, in a private temporary folder.
type Files struct {
	*index.Index
	dir   string
	turns map[events.Key]*replay.Result
}

// OpenFiles indexes turns, which must not change afterwards. Where two files
// hold a turn of the same name, the second is listed as "name (2)".
func OpenFiles(ctx context.Context, turns []*replay.Result) (*Files, error) {
	f := &Files{turns: make(map[events.Key]*replay.Result, len(turns))}
	views := make([]events.Turn, len(turns))
	copies := map[events.Key]int{}
	for i, t := range turns {
		views[i] = t.View()
		views[i].AsHistory()
		for f.turns[views[i].Key()] != nil {
			copies[t.Key]++
			views[i].Turn = fmt.Sprintf("%s (%d)", t.Key.Turn, copies[t.Key]+1)
		}
		f.turns[views[i].Key()] = t
	}

	var err error
	if f.dir, err = os.MkdirTemp("", "turnkeeper-web-"); err != nil {
		return nil, fmt.Errorf("make a folder for the index: %w", err)
	}
	if f.Index, err = index.Open(f.dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(f.dir))
	}
	if err := f.Put(ctx, views); err != nil {
		return nil, errors.Join(fmt.Errorf("index the turns: %w", err), f.Close())
	}
	return f, nil
}

// Close removes the index.
func (f *Files) Close() error { return errors.Join(f.Index.Close(), os.RemoveAll(f.dir)) }

// Turn returns a turn as replay left it.
func (f *Files) Turn(_ context.Context, key events.Key) (events.Turn, error) {
	t, err := f.find(key)
	if err != nil {
		return events.Turn{}, err
	}
	return t.View(), nil
}

// Log returns a turn's whole log as one page.
func (f *Files) Log(_ context.Context, q events.LogQuery) (events.LogPage, error) {
	t, err := f.find(q.Key)
	if err != nil {
		return events.LogPage{}, err
	}
	return events.LogPage{Records: t.Log}, nil
}

// Stream never has anything new.
func (*Files) Stream(context.Context, events.StreamQuery) (events.StreamPage, error) {
	return events.StreamPage{Next: events.CursorNow}, nil
}

func (f *Files) find(key events.Key) (*replay.Result, error) {
	if t := f.turns[key]; t != nil {
		return t, nil
	}
	return nil, events.Errorf(events.ErrNotFound, "these files hold no turn %q in session %q", key.Turn, key.Session)
}
