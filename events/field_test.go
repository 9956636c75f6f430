package events

import (
	"reflect"
	"strings"
	"testing"
)

func TestTheFieldTableHasARowForEachMemberOfAnEvent(t *testing.T) {
	var e Event
	members := reflect.ValueOf(&e).Elem()
	if len(fields) != members.NumField() || len(fields) > maxFields {
		t.Fatalf("the table has %d rows for %d members, and room for %d", len(fields), members.NumField(), maxFields)
	}
	for i, f := range fields {
		name, _, _ := strings.Cut(members.Type().Field(i).Tag.Get("json"), ",")
		if f.name != name || reflect.ValueOf(f.in(&e)).UnsafePointer() != members.Field(i).Addr().UnsafePointer() {
			t.Errorf("row %d (%s) is not that of the member %s", i, f.name, name)
		}
		if len(f.needed)+len(f.optional) == 0 {
			t.Errorf("no type of event has %s", f.name)
		}
	}
}

func TestAStrictDecoderRefusesWhatALaterReleaseAdded(t *testing.T) {
	for _, line := range []string{
		`{"type":"activity","session":"s","turn":"t","mood":"calm"}`,
		`{"type":"activity","session":"s","turn":"t","text":"known, but not here"}`,
		`{"type":"decision","session":"s","turn":"t","mood":"calm"}`,
		`{"type":"mark","session":"s","turn":"t","kind":"policy","policy":{"max_moods":1}}`,
	} {
		if _, err := new(Decoder).Record([]byte(line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
		if _, err := (&Decoder{Strict: true}).Record([]byte(line)); err == nil {
			t.Errorf("%s passes as strict", line)
		}
	}
}

func TestIntegerIDsAndOffsetsAreRead(t *testing.T) {
	for _, zone := range []string{"+01:00", "+0100", "+01", " +0100"} {
		req, err := ParseRequest([]byte(`{"type":"turn.started","session":-10012345678901234567890,"turn":7,"time":"2027-01-04 10:00:00.5` + zone + `"}`))
		if err != nil {
			t.Fatal(err)
		}
		if e := req.Events[0]; e.Session != "-10012345678901234567890" || e.Turn != "7" || e.Time.Format("15:04:05.0Z07") != "09:00:00.5Z" {
			t.Errorf("with %q got %+v", zone, e)
		}
	}
}
