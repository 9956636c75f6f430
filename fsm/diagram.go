package fsm

import (
	"fmt"
	"slices"
	"strings"
)

// Diagram returns the transition table as a Mermaid state diagram. The states
// that follow the facts are drawn as one box, so that the arrows which all of
// them share appear once.
func Diagram() string {
	const box = "active"
	active := []string{thinking, stalled, working, waiting, answered}

	var inside, outside strings.Builder
	for _, row := range table {
		if slices.Contains(active, row.Dst) {
			for _, from := range row.Src {
				fmt.Fprintf(&inside, "        %s --> %s: %s\n", from, row.Dst, row.Name)
			}
			continue
		}
		sources := slices.DeleteFunc(slices.Clone(row.Src), func(s string) bool { return slices.Contains(active, s) })
		if len(row.Src)-len(sources) == len(active) {
			sources = append([]string{box}, sources...)
		} else {
			sources = row.Src
		}
		for _, from := range sources {
			fmt.Fprintf(&outside, "    %s --> %s: %s\n", from, row.Dst, row.Name)
		}
	}
	return fmt.Sprintf("stateDiagram-v2\n    state %s {\n        [*] --> %s\n%s    }\n%s", box, Initial, &inside, &outside)
}
