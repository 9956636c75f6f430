package main

import (
	"reflect"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestEverySenderPlaysTheSameValidTurn(t *testing.T) {
	turn := newTurn()
	turn.renew()
	previous := turn.id
	turn.renew()
	request, err := events.ParseRequest(turn.body)
	if err != nil || len(request.Warnings) > 0 || len(request.Events) != 12 || request.Session == previous {
		t.Fatalf("the turn is %+v (%v)", request, err)
	}
	for i, parsed := range request.Events {
		if value := turn.event(i); !reflect.DeepEqual(parsed, value) || len(turn.lines[i]) != eventBytes {
			t.Errorf("event %d is %s as a line, and %+v as a value", i+1, turn.lines[i], value)
		}
	}
}

func TestCopiesOfAFixtureShareNoIDAndKeepTheirOwnEqual(t *testing.T) {
	const a, b = "01a2d76f-16a1-78d1-b7c7-f46c5f9614e9", "01a2d76f-16a1-78d1-b7c7-f46c5f9614ea"
	r := fixture{text: []byte(a + " " + b + " msg_" + a)}
	r.ids = uuidForm.FindAllIndex(r.text, -1)
	seen := map[string]int{}
	for n := range 3 {
		for _, id := range uuidForm.FindAll(fixtures{r}.copy(n), -1) {
			seen[string(id)]++
		}
	}
	if len(seen) != 6 {
		t.Errorf("three copies of two ids gave %v", seen)
	}
}
