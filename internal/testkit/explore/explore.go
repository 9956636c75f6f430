// Package explore checks the promise by playing an obedient runtime against the
// real rules, in a small world of one model, one chat, one user and two workers.
//
// Left alone, the world is kind: the model answers and the chat takes it. Every
// other choice is a deviation, whether of the model, the channel, the user, a
// second worker, a crash or the order of steps. [All] plays every history up to
// a number of deviations, and [Random] plays longer ones.
//
// The judge knows no rule and reads no decision. It compares the chat, the
// tools' effects and the operator's alerts with what the model wrote.
package explore

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Rules are the core under test.
type Rules interface {
	Step(t *projector.Turn, e *events.Event, log []events.Record) ([]events.Record, error)
	Deadline(t *projector.Turn) (time.Time, bool)
}

// Harm is a history that wronged the user.
type Harm struct {
	// What begins with the kind of harm, such as "lost answer".
	What string
	// Story has the turn's log and what happened in the chat, in order.
	Story []string
}

func (h *Harm) Error() string { return h.What + "\n" + strings.Join(h.Story, "\n") }

// All plays every history with at most so many deviations, for each kind of
// runtime. It returns how many it played, and the first harm.
func All(rules Rules, deviations int) (played int, harm *Harm) {
	for _, r := range runtimes {
		for c := (&choices{budget: deviations}); ; {
			played++
			if harm := judged(rules, r, c); harm != nil {
				return played, harm
			}
			if !c.next() {
				break
			}
		}
	}
	return played, nil
}

// Random plays the history that a seed gives, with up to a dozen deviations.
func Random(rules Rules, seed uint64) *Harm {
	rng := rand.New(rand.NewPCG(seed, 0))
	harm := judged(rules, runtimes[rng.IntN(len(runtimes))], &choices{budget: 4 + rng.IntN(9), rng: rng})
	if harm != nil {
		harm.What += fmt.Sprintf(" (seed %d)", seed)
	}
	return harm
}

// judged plays a history, and if it does harm plays it again to tell its story.
func judged(rules Rules, r runtime, c *choices) *Harm {
	what := play(rules, r, c, nil)
	if what == "" {
		return nil
	}
	story := []string{fmt.Sprintf("runtime: %+v", r)}
	play(rules, r, &choices{budget: c.budget, made: c.made}, &story)
	return &Harm{what, story}
}

// choices is one path through the tree of histories. Option 0 is always the kind one.
type choices struct {
	budget int
	rng    *rand.Rand
	// made holds the choices to repeat, then those made since.
	made         []choice
	asked, spent int
}

type choice struct{ taken, options int }

// pick chooses among n options. At random, it deviates once in so many times.
func (c *choices) pick(n, onceIn int) int {
	if n < 2 || c.spent == c.budget {
		return 0
	}
	if c.asked == len(c.made) {
		taken := 0
		if c.rng != nil && c.rng.IntN(onceIn) == 0 {
			taken = 1 + c.rng.IntN(n-1)
		}
		c.made = append(c.made, choice{taken, n})
	}
	taken := c.made[c.asked].taken
	if c.asked++; taken != 0 {
		c.spent++
	}
	return taken
}

// next moves to the following path, depth first.
func (c *choices) next() bool {
	c.asked, c.spent = 0, 0
	for last := len(c.made) - 1; last >= 0; last-- {
		if c.made[last].taken++; c.made[last].taken < c.made[last].options {
			c.made = c.made[:last+1]
			return true
		}
	}
	return false
}
