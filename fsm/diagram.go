package fsm

import (
	"fmt"
	"slices"
	"strings"
)

// Diagram returns the machine as a Mermaid state diagram. The states that follow
// the facts are drawn as one box, without the many arrows among them.
func (m *Machine[S]) Diagram() string {
	var b strings.Builder
	fmt.Fprintf(&b, "stateDiagram-v2\n    state %s {\n        [*] --> %s\n", m.box, m.Initial)
	for _, state := range m.facts[1:] {
		fmt.Fprintf(&b, "        %s\n", state)
	}
	b.WriteString("    }\n")

	inBox := func(s S) bool { return slices.Contains(m.facts, s) }
	for _, r := range m.rows {
		sources := slices.DeleteFunc(slices.Clone(r.from), inBox)
		if len(sources) < len(r.from) && !inBox(r.to) {
			sources = slices.Insert(sources, 0, S(m.box))
		}
		for _, from := range sources {
			fmt.Fprintf(&b, "    %s --> %s: %s\n", from, r.to, r.trigger)
		}
	}
	return b.String()
}
