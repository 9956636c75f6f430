package events

import "reflect"

// Redacted returns a new event with only what the field table allows. Ids and
// labels pass through alias, and a message through text.
func (e *Event) Redacted(alias, text func(string) string) *Event {
	out := new(Event)
	for _, f := range fields {
		from, to := reflect.ValueOf(f.in(e)).Elem(), reflect.ValueOf(f.in(out)).Elem()
		switch {
		case from.IsZero():
		case f.privacy == public:
			to.Set(from)
		case f.privacy == prose:
			to.SetString(text(from.String()))
		case f.privacy == pseudonym && from.Kind() == reflect.String:
			to.SetString(alias(from.String()))
		case f.privacy == pseudonym:
			to.Set(reflect.MakeMap(from.Type()))
			for key, value := range from.Seq2() {
				to.SetMapIndex(reflect.ValueOf(alias(key.String())), reflect.ValueOf(alias(value.String())))
			}
		}
	}
	return out
}
