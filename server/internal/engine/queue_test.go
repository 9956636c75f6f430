package engine

import (
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
)

func TestQueueCountsEveryFieldThatCanBeLarge(t *testing.T) {
	large := strings.Repeat("x", 8<<10)
	for name, e := range map[string]events.Event{
		"text": {Text: large}, "error": {Error: large}, "meta": {Meta: []byte(large)},
		"receipt": {Receipt: large}, "labels": {Labels: map[string]string{"key": large}},
	} {
		q, job := queue{limit: len(large)}, partition.Job{Events: []events.Event{e}}
		if first, second := q.push(job), q.push(job); first != nil || second == nil {
			t.Errorf("with a large %s, two jobs got %v and %v", name, first, second)
		}
	}
}
