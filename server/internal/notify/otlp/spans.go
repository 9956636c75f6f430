package otlp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// failures are the results that mark a span as an error.
var failures = []events.Status{events.StatusError, events.StatusTimeout, events.StatusFailed, events.StatusBounced}

// turnTrace lays one turn out. Its ids derive from the turn's, so a turn that is
// exported twice is still one trace.
type turnTrace struct {
	*projector.Timeline
	id []byte
	// models holds each attempt's model.
	models map[string]string
	// ownClock is true if the runtime timed every event. The service's clock is
	// the second choice: it gives all events of one request the same time.
	ownClock bool
}

// spansOf returns the turn's span, then one for each thing in its timeline.
func spansOf(timeline *projector.Timeline, closing *events.Decision) []*trace.Span {
	sum := sha256.Sum256([]byte(events.DecisionID(timeline.Turn.Key(), 0)))
	t := turnTrace{Timeline: timeline, id: sum[:16], models: map[string]string{}}
	t.ownClock = !slices.ContainsFunc(t.Steps, func(s projector.Step) bool { return s.Event.Time.IsZero() })
	for _, a := range t.Turn.Attempts {
		t.models[a.ID] = a.Model
	}
	spans := []*trace.Span{t.root(closing)}
	for i := range t.Spans {
		spans = append(spans, t.child(&t.Spans[i]))
	}
	return spans
}

func (t *turnTrace) root(closing *events.Decision) *trace.Span {
	turn := &t.Turn
	span := t.span(t.spanID("", "", ""), 1, len(t.Steps))
	t.describe(span, "invoke_workflow", turn.Runtime, attributes{}.
		text("gen_ai.workflow.name", turn.Runtime).
		text("turnkeeper.turn", turn.Turn).
		text("turnkeeper.outcome", string(turn.Outcome)).
		text("turnkeeper.reason", string(turn.Reason)).
		text("turnkeeper.delivery", string(turn.Delivery)).
		with("turnkeeper.findings", list(turn.Findings...)).
		with("turnkeeper.faults", list(turn.Faults...)).
		count("turnkeeper.posts", turn.Posts).
		count("turnkeeper.wasted_calls", turn.Wasted.Calls))
	for _, d := range turn.Decisions {
		span.Events = append(span.Events, &trace.Span_Event{
			Name: "turnkeeper.decision", TimeUnixNano: t.timeAt(d.Cause),
			Attributes: attributes{}.text("turnkeeper.decision.id", d.ID).
				text("turnkeeper.decision.code", d.Code()).text("turnkeeper.decision.rule", d.Rule).
				text("turnkeeper.decision.explanation", d.Explanation),
		})
	}
	if closing.NeedsOperator() {
		fail(span, string(closing.Outcome))
	}
	return span
}

func (t *turnTrace) child(s *projector.Span) *trace.Span {
	span := t.span(t.spanID(s.Lane, s.Attempt, s.ID), s.Start, cmp.Or(s.End, len(t.Steps)))
	span.ParentSpanId = t.spanID("", "", "")
	if s.Attempt != "" {
		span.ParentSpanId = t.spanID(projector.LaneAttempt, "", s.Attempt)
	}
	facts := attributes{}.text("turnkeeper.result", s.Result)
	switch s.Lane {
	case projector.LaneAttempt:
		t.describe(span, "invoke_agent", t.Turn.Runtime, facts.text("gen_ai.agent.name", t.Turn.Runtime).
			text("gen_ai.request.model", t.models[s.ID]).text("turnkeeper.attempt", s.ID).text("turnkeeper.purpose", s.Name))
	case projector.LaneResponse:
		span.Kind = trace.Span_SPAN_KIND_CLIENT
		if s.Result != "" {
			facts = facts.with("gen_ai.response.finish_reasons", list(s.Result))
		}
		if s.Usage != (events.Usage{}) {
			facts = facts.count("gen_ai.usage.input_tokens", s.Usage.InputTokens).count("gen_ai.usage.output_tokens", s.Usage.OutputTokens)
		}
		t.describe(span, "chat", t.models[s.Attempt], facts.text("gen_ai.request.model", t.models[s.Attempt]).
			text("gen_ai.response.id", s.ID).flag("turnkeeper.wasted", s.Wasted))
	case projector.LaneTool:
		t.describe(span, "execute_tool", s.Name, facts.text("gen_ai.tool.name", s.Name).
			text("gen_ai.tool.call.id", s.ID).text("turnkeeper.effect", string(s.Effect)))
	case projector.LaneSend:
		span.Name, span.Attributes = "send "+s.Name, facts.text("turnkeeper.send", s.ID).
			text("turnkeeper.suppressed", string(s.Suppressed)).flag("turnkeeper.reply", s.Reply)
	case projector.LaneWait:
		span.Name, span.Attributes = "wait "+s.Name, facts.text("turnkeeper.wait", s.ID)
	}
	if slices.Contains(failures, events.Status(s.Result)) {
		fail(span, s.Result)
	}
	return span
}

func (t *turnTrace) span(id []byte, start, end int) *trace.Span {
	return &trace.Span{
		TraceId: t.id, SpanId: id, Kind: trace.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: t.timeAt(start), EndTimeUnixNano: max(t.timeAt(start), t.timeAt(end)),
	}
}

// describe names a span for a GenAI operation and what it acts on.
func (t *turnTrace) describe(span *trace.Span, operation, subject string, facts attributes) {
	span.Name = strings.TrimSpace(operation + " " + subject)
	span.Attributes = facts.text("gen_ai.operation.name", operation).text("gen_ai.conversation.id", t.Turn.Session)
}

func (t *turnTrace) spanID(lane projector.Lane, attempt, id string) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %q %q %q", t.id, lane, attempt, id))
	return sum[:8]
}

func (t *turnTrace) timeAt(position int) uint64 {
	e := t.Steps[position-1].Event
	if t.ownClock {
		return uint64(e.Time.UnixNano())
	}
	return uint64(e.At.UnixNano())
}

func fail(span *trace.Span, kind string) {
	span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}
	span.Attributes = attributes(span.Attributes).text("error.type", kind)
}

// attributes builds a list, leaving out empty texts.
type attributes []*common.KeyValue

func (a attributes) with(key string, value *common.AnyValue) attributes {
	return append(a, &common.KeyValue{Key: key, Value: value})
}

func (a attributes) text(key, value string) attributes {
	if value == "" {
		return a
	}
	return a.with(key, textValue(value))
}

func (a attributes) count(key string, n int) attributes {
	return a.with(key, &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: int64(n)}})
}

func (a attributes) flag(key string, value bool) attributes {
	return a.with(key, &common.AnyValue{Value: &common.AnyValue_BoolValue{BoolValue: value}})
}

func textValue(text string) *common.AnyValue {
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: text}}
}

func list[T ~string](texts ...T) *common.AnyValue {
	array := new(common.ArrayValue)
	for _, text := range texts {
		array.Values = append(array.Values, textValue(string(text)))
	}
	return &common.AnyValue{Value: &common.AnyValue_ArrayValue{ArrayValue: array}}
}
