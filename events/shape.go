package events

import (
	"math/bits"
	"slices"
)

// Shape lists the fields of one type of event, by their JSON names.
type Shape struct {
	Required []string
	Optional []string
	// Statuses and Kinds are the values that this type allows.
	Statuses []Status
	Kinds    []Kind
	// Bounds holds the limits of the fields that have any.
	Bounds map[string]Bounds
}

// Bounds limit a number, the bytes of a string or the members of an object.
type Bounds struct {
	// Most is 0 if there is no upper limit.
	Least, Most int
}

// ShapeOf returns the shape of an event type. Two rules are not in it:
// response.ended needs calls when its stop is tool_use, and part comes with parts.
func ShapeOf(t Type) Shape {
	s := shapeOf(t)
	if s == nil {
		return Shape{}
	}
	shape := Shape{Required: s.required.names(), Optional: s.optional.names(), Bounds: map[string]Bounds{}}
	for _, status := range s.statuses {
		shape.Statuses = append(shape.Statuses, Status(status))
	}
	for _, kind := range s.kinds {
		shape.Kinds = append(shape.Kinds, Kind(kind))
	}
	for f := range (s.required | s.optional).all {
		if f.least > 0 || f.most > 0 {
			shape.Bounds[f.name] = Bounds{f.least, f.most}
		}
	}
	return shape
}

// shape is the field table, turned around for one type of event.
type shape struct {
	of                 Type
	required, optional fieldSet
	statuses, kinds    []string
}

var shapes = func() (all []*shape) {
	for _, t := range anyType {
		s := &shape{of: t, statuses: narrowed[fStatus.name][t], kinds: narrowed[fKind.name][t]}
		for _, f := range fields {
			if slices.Contains(f.needed, t) {
				s.required |= f.bit()
			} else if slices.Contains(f.optional, t) {
				s.optional |= f.bit()
			}
		}
		all = append(all, s)
	}
	return all
}()

func shapeOf(t Type) *shape {
	if i := slices.Index(anyType, t); i >= 0 {
		return shapes[i]
	}
	return nil
}

func (s *shape) valuesOf(f *field) []string {
	switch f {
	case fStatus:
		return s.statuses
	case fKind:
		return s.kinds
	default:
		return f.values
	}
}

// The fields that the decoder has to name.
var (
	fType, fSession, fTurn = fieldNamed([]byte("type")), fieldNamed([]byte("session")), fieldNamed([]byte("turn"))
	fCalls, fPart, fParts  = fieldNamed([]byte("calls")), fieldNamed([]byte("part")), fieldNamed([]byte("parts"))
	fStatus, fKind         = fieldNamed([]byte("status")), fieldNamed([]byte("kind"))
)

// fieldsByInitial is quicker than a map, since few names share a first letter.
var fieldsByInitial = func() (byInitial [256][]*field) {
	for _, f := range fields {
		byInitial[f.name[0]] = append(byInitial[f.name[0]], f)
	}
	return byInitial
}()

// fieldNamed returns nil for a name that no field has.
func fieldNamed(name []byte) *field {
	if len(name) > 0 {
		for _, f := range fieldsByInitial[name[0]] {
			if f.name == string(name) {
				return f
			}
		}
	}
	return nil
}

// fieldSet has a bit for each of at most maxFields fields.
type fieldSet uint64

const maxFields = 64

func (f *field) bit() fieldSet { return 1 << f.index }

func (s fieldSet) has(f *field) bool { return s&f.bit() != 0 }

func (s fieldSet) all(yield func(*field) bool) {
	for s != 0 && yield(fields[bits.TrailingZeros64(uint64(s))]) {
		s &= s - 1
	}
}

func (s fieldSet) names() []string {
	var names []string
	for f := range s.all {
		names = append(names, f.name)
	}
	return names
}
