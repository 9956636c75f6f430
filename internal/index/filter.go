package index

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
)

const (
	// forever bounds a time that a filter leaves open.
	forever = 1 << 62
	// commonAfter is how far the turns of a label are counted to find the rarest.
	commonAfter = 20_000
)

// selection is a filter as SQL over a table d, which has id, class and started.
type selection struct {
	// sql runs from FROM to the end of WHERE, and leaves time out.
	sql  string
	args []any
	// since and until bound started.
	since, until int64
	// classes lists every class, and chosen the ids of those that match.
	classes []class
	chosen  string
	// byClass is true if classes and time say all that the filter does.
	byClass bool
}

// selection reads from the narrowest index that the filter allows: a session's
// turns, the rarest label's, or the classes'.
func (x *Index) selection(ctx context.Context, tx *sql.Tx, f events.Filter) (*selection, error) {
	if err := normalize(&f); err != nil {
		return nil, err
	}
	s := &selection{since: -forever, until: forever, classes: x.classes.all()}
	if !f.Since.IsZero() {
		s.since = f.Since.Add(999).UnixMicro()
	}
	if !f.Until.IsZero() {
		s.until = f.Until.Add(999).UnixMicro()
	}
	var ids []string
	for i := range s.classes {
		if s.classes[i].matches(&f) {
			ids = append(ids, strconv.Itoa(i+1))
		}
	}
	// Class -1 matches nothing. Without it SQLite could not plan an empty list.
	s.chosen = "(" + strings.Join(append(ids, "-1"), ",") + ")"
	pairs := slices.Clone(f.Label)
	switch {
	case f.Session != "":
		s.sql, s.args = "FROM turns d INDEXED BY by_session WHERE session = ? AND +class IN "+s.chosen, []any{f.Session}
	case len(pairs) > 0:
		i, err := s.rarest(ctx, tx, pairs)
		if err != nil {
			return nil, err
		}
		s.sql, s.args = "FROM labels d WHERE pair = ? AND class IN "+s.chosen, []any{pairs[i]}
		pairs = slices.Delete(pairs, i, i+1)
	default:
		s.sql, s.byClass = "FROM turns d INDEXED BY by_class WHERE class IN "+s.chosen, true
	}
	for _, pair := range pairs {
		s.sql += " AND (SELECT 1 FROM labels WHERE pair = ? AND class = d.class AND started = d.started AND id = d.id)"
		s.args = append(s.args, pair)
	}
	if phrase := events.SearchPhrase(f.Search); phrase != "" {
		s.sql += " AND (SELECT instr(search, ?) FROM turns WHERE id = d.id)"
		s.args, s.byClass = append(s.args, phrase), false
	}
	return s, nil
}

func (s *selection) rarest(ctx context.Context, tx *sql.Tx, pairs []string) (rarest int, err error) {
	if len(pairs) == 1 {
		return 0, nil
	}
	fewest := commonAfter
	for i, pair := range pairs {
		var n int
		query := "SELECT count(*) FROM (SELECT 1 FROM labels WHERE pair = ? AND class IN " + s.chosen + " AND started >= ? AND started < ? LIMIT ?)"
		if err := tx.QueryRowContext(ctx, query, pair, s.since, s.until, fewest).Scan(&n); err != nil {
			return 0, err
		}
		if n < fewest {
			rarest, fewest = i, n
		}
	}
	return rarest, nil
}

// between returns the selection's SQL and arguments within a stretch of time.
func (s *selection) between(since, until int64) (string, []any) {
	return s.sql + " AND started >= ? AND started < ?", append(slices.Clip(s.args), since, until)
}

// normalize puts listed values in lower case, and refuses unknown ones.
func normalize(f *events.Filter) error {
	if len(f.Label) > events.MaxLabels {
		return page.Invalid("label", "is given %d times; a turn has at most %d", len(f.Label), events.MaxLabels)
	}
	return cmp.Or(listed("delivery", &f.Delivery), listed("outcome", &f.Outcome), listed("finding", &f.Finding), listed("fault", &f.Fault))
}

func listed[T interface {
	~string
	Values() []T
}](field string, value *T) error {
	lower := T(strings.ToLower(string(*value)))
	if lower != "" && !slices.Contains(lower.Values(), lower) {
		return page.Invalid(field, "cannot be %q; use one of %v", events.Clip(string(*value), 64), lower.Values())
	}
	*value = lower
	return nil
}
