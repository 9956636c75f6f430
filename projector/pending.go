package projector

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Budgets counts the runs that a turn has used since its latest input.
type Budgets struct {
	// Finalizers includes those that the runtime started unasked.
	Finalizers, Continues, Retries int
	// Unasked counts the runs that the runtime started by itself, and those that
	// took the place of one that was refused or whose worker was lost.
	Unasked int
}

// Pending returns the oldest decision of these kinds that the runtime has not acted on, or nil.
func (t *Turn) Pending(kinds ...events.DecisionKind) *events.Decision {
	for _, d := range t.pending {
		if slices.Contains(kinds, d.Kind) {
			return d
		}
	}
	return nil
}

// Awaits reports whether the turn's pending recovery is of that kind.
func (t *Turn) Awaits(kind events.DecisionKind) bool {
	return t.Awaited != nil && t.Awaited.Kind == kind
}

// AskedFor returns the purpose of the attempt that a pending decision asks for, if one does.
func (t *Turn) AskedFor() events.Purpose {
	if t.Awaited == nil {
		return ""
	}
	switch t.Awaited.Kind {
	case events.Finalize:
		return events.PurposeFinalizer
	case events.Continue:
		return events.PurposeContinue
	case events.Retry:
		return events.PurposeRetry
	case events.FollowUp:
		return events.PurposeFollowUp
	default:
		return ""
	}
}

// AsksForAttempt reports whether the numbered decision is waiting for an attempt.
func (t *Turn) AsksForAttempt(number int) bool {
	return t.AskedFor() != "" && t.Awaited.Number == number
}

// Unasked reports whether an attempt that started now would be the runtime's own
// idea: no decision asks for one, and the model has nothing new to go on.
func (t *Turn) Unasked() bool { return t.AskedFor() == "" && !t.HasNewMatter() }

// HasNewMatter reports whether a new attempt would have more to work on than the latest had.
func (t *Turn) HasNewMatter() bool {
	a := t.Latest
	return a == nil || a.Status == events.StatusYielded || !a.Running() && t.News.Position > a.End ||
		t.UnseenSteer() || len(t.Unconsumed()) > 0 || t.ReportDue()
}

// await makes d the one recovery that the runtime is asked for.
func (t *Turn) await(d *events.Decision) {
	t.withdrawAwaited()
	t.Awaited, t.Channel.FailedNotice, t.Orphaned = d, nil, false
	t.addPending(d)
	switch {
	case d.Kind == events.Deliver || d.Kind == events.Fallback:
		t.resolve(t.Pending(events.StatusLine))
	case d.Reason == events.ReasonResumed || d.Reason == events.ReasonSteered: // Nothing went wrong.
	case d.Reason == events.ReasonWorkerLost || d.Reason == events.ReasonRestarted || d.Reason == events.ReasonWouldRepeat:
		t.Spent.Unasked++
	case d.Kind == events.Finalize:
		t.Spent.Finalizers++
	case d.Kind == events.Continue:
		t.Spent.Continues++
	case d.Kind == events.Retry:
		t.Spent.Retries++
	}
}

func (t *Turn) withdrawAwaited() {
	t.resolve(t.Awaited)
	t.Awaited, t.Ignored = nil, false
}

func (t *Turn) withdraw(kind events.DecisionKind) {
	if t.Awaits(kind) {
		t.withdrawAwaited()
	}
}

func (t *Turn) addPending(d *events.Decision) {
	d.Pending = true
	t.pending = append(t.pending, d)
}

// resolve ends a decision's time as pending: it was acted on, or withdrawn.
func (t *Turn) resolve(d *events.Decision) {
	if isPending(d) {
		t.resolveWhere(func(other *events.Decision) bool { return other == d })
	}
}

func (t *Turn) resolveWhere(match func(*events.Decision) bool) {
	t.pending = slices.DeleteFunc(t.pending, func(d *events.Decision) bool {
		d.Pending = !match(d)
		return !d.Pending
	})
}

func isPending(d *events.Decision) bool { return d != nil && d.Pending }
