package events

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// appendJSON gives the same bytes as [Append], several times faster. Every
// event passes through here on its way to the log, and most of its fields are
// empty, which reflection is slow to find out.
func (e *Event) appendJSON(dst []byte) (_ []byte, err error) {
	start := len(dst)
	for _, f := range fields {
		switch v := f.in(e).(type) {
		case *string:
			if *v != "" || f.index <= fTurn.index {
				// The one error is for invalid UTF-8, which has been replaced.
				dst, _ = jsontext.AppendQuote(append(dst, f.key...), *v)
			}
		case *bool:
			if *v {
				dst = append(append(dst, f.key...), "true"...)
			}
		case **bool:
			if *v != nil {
				dst = strconv.AppendBool(append(dst, f.key...), **v)
			}
		case *int:
			if *v != 0 {
				dst = strconv.AppendInt(append(dst, f.key...), int64(*v), 10)
			}
		case **int:
			if *v != nil {
				dst = strconv.AppendInt(append(dst, f.key...), int64(**v), 10)
			}
		case *float64:
			if *v != 0 {
				dst, err = Append(append(dst, f.key...), v)
			}
		case *time.Time:
			if !v.IsZero() {
				dst, err = v.AppendText(append(append(dst, f.key...), '"'))
				dst = append(dst, '"')
			}
		case *Usage:
			if *v != (Usage{}) {
				dst, err = Append(append(dst, f.key...), v)
			}
		case *map[string]string:
			if len(*v) > 0 {
				dst, err = Append(append(dst, f.key...), v)
			}
		case *jsontext.Value:
			if *v != nil {
				dst, err = jsontext.AppendFormat(append(dst, f.key...), *v, wire)
			}
		}
		if err != nil {
			return dst, err
		}
	}
	dst[start] = '{' // in place of the first member's comma
	return append(dst, '}'), nil
}
