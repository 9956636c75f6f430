package projector

import "slices"

// named holds things by id, in order of first mention. Most turns have a few of
// each, and a map would be most of such a turn's memory, so one is built only
// when a scan stops being cheap.
type named[T any] struct {
	list  []namedItem[T]
	index map[string]T
}

type namedItem[T any] struct {
	id   string
	item T
}

const scanLimit = 8

// get returns the zero T for an unknown id.
func (n *named[T]) get(id string) (item T) {
	if n.index != nil {
		return n.index[id]
	}
	for _, entry := range n.list {
		if entry.id == id {
			return entry.item
		}
	}
	return item
}

func (n *named[T]) add(id string, item T) {
	n.list = append(n.list, namedItem[T]{id, item})
	switch {
	case n.index != nil:
		n.index[id] = item
	case len(n.list) > scanLimit:
		n.index = make(map[string]T, 2*scanLimit)
		for _, entry := range n.list {
			n.index[entry.id] = entry.item
		}
	}
}

// set is add for an id that may be there already.
func (n *named[T]) set(id string, item T) {
	if _, indexed := n.index[id]; indexed || n.index == nil {
		n.list = slices.DeleteFunc(n.list, func(entry namedItem[T]) bool { return entry.id == id })
	}
	n.add(id, item)
}

func (n *named[T]) all(yield func(T) bool) {
	for _, entry := range n.list {
		if !yield(entry.item) {
			return
		}
	}
}
