package index

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
)

// class is one combination of the fields that have few values. A million turns
// share some hundreds of classes, so a filter on any mix of those fields is a
// short list of them.
type class struct {
	Runtime   string           `json:"runtime"`
	Delivery  events.Delivery  `json:"delivery"`
	Outcome   events.Outcome   `json:"outcome"`
	Findings  []events.Finding `json:"findings"`
	Faults    []events.Fault   `json:"faults"`
	Attention bool             `json:"attention"`
	Live      bool             `json:"live"`
	Models    []string         `json:"models"`
}

func classOf(t *events.Turn) class {
	c := class{
		Runtime: cmp.Or(t.Runtime, events.DefaultRuntime), Delivery: t.Delivery, Outcome: t.Outcome,
		Findings: t.Findings, Faults: t.Faults, Attention: t.Attention, Live: t.Live(),
	}
	for _, a := range t.Attempts {
		if a.Model != "" {
			c.Models = append(c.Models, a.Model)
		}
	}
	slices.Sort(c.Models)
	c.Models = slices.Compact(c.Models)
	return c
}

// matches reports whether a turn of this class could pass the filter.
func (c *class) matches(f *events.Filter) bool {
	return (f.Runtime == "" || f.Runtime == c.Runtime) &&
		(f.Delivery == "" || f.Delivery == c.Delivery) &&
		(f.Outcome == "" || f.Outcome == c.Outcome) &&
		(f.Finding == "" || slices.Contains(c.Findings, f.Finding)) &&
		(f.Open == nil || *f.Open == c.Live) &&
		(f.Unfinished == nil || *f.Unfinished == (c.Outcome == "" && !c.Live)) &&
		(f.Fault == "" || slices.Contains(c.Faults, f.Fault)) &&
		(f.Attention == nil || *f.Attention == c.Attention)
}

// classes numbers each class from 1. It only grows.
type classes struct {
	mu   sync.Mutex
	list []class

	// Only the writer uses these. The first saved classes are in the file.
	ids   map[string]int
	specs [][]byte
	saved int
}

func (cs *classes) all() []class {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.list
}

func (cs *classes) load(db *sql.DB) error {
	cs.ids = map[string]int{}
	return each(context.Background(), db, "SELECT spec FROM classes ORDER BY id", nil, func(rows *sql.Rows) error {
		var (
			spec []byte
			c    class
		)
		if err := rows.Scan(&spec); err != nil {
			return err
		}
		if events.Unmarshal(spec, &c) != nil {
			return ErrCorrupt
		}
		cs.saved = cs.add(c, spec)
		return nil
	})
}

func (cs *classes) id(t *events.Turn) (int, error) {
	c := classOf(t)
	spec, err := events.Marshal(&c)
	if err != nil {
		return 0, err
	}
	if id, ok := cs.ids[string(spec)]; ok {
		return id, nil
	}
	return cs.add(c, spec), nil
}

func (cs *classes) add(c class, spec []byte) int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.list, cs.specs = append(cs.list, c), append(cs.specs, spec)
	cs.ids[string(spec)] = len(cs.list)
	return len(cs.list)
}
