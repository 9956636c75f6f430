package events

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// It fills the fields by reflection, so that a new one cannot be forgotten.
func TestRecordEncodesAnEventAsMarshalDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	samples := []any{
		"plain", "\"\\\n\x00<\u2028é😀", "cut \xff", 7, -1, 1.5, true, new(0), new(3), new(false), new(true),
		time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC), time.Date(1999, 1, 2, 3, 4, 5, 0, time.FixedZone("", 3600)),
		map[string]string{}, map[string]string{"b": "\n", "a": ""}, Usage{OutputTokens: 1},
		jsontext.Value(`{}`), jsontext.Value("{ \"a\":\n[1.50, \"\\u00e9\\ud800\"], \"a\": null }"),
	}
	for range 500 {
		var e Event
		for _, f := range reflect.ValueOf(&e).Elem().Fields() {
			for r.IntN(40) > 0 && f.IsZero() {
				if v := reflect.ValueOf(samples[r.IntN(len(samples))]); v.Kind() == f.Kind() && v.CanConvert(f.Type()) {
					f.Set(v.Convert(f.Type()))
				}
			}
		}
		got, err := Record{Event: &e}.AppendJSON(nil)
		if want, _ := Marshal(&e); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s, %v\nwant %s", got, err, want)
		}
	}
}
