package events

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// wire lets through what real runtimes write: half of a surrogate pair, left by
// cutting a JavaScript string, becomes U+FFFD, and meta may repeat a key.
var wire = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

// Marshal returns the JSON form of any value of this package.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, wire) }

// Append is [Marshal] onto the end of dst.
func Append(dst []byte, v any) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	err := json.MarshalWrite(buf, v, wire)
	return buf.Bytes(), err
}

// Unmarshal reads what the service wrote. It does not validate events: input
// from anywhere else goes through [ParseRequest] or a [Decoder].
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, wire) }
