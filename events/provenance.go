package events

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Provenance is what an adapter says, in an event's meta, about how far the
// event can be trusted. It is shown on the turn and changes no decision.
type Provenance struct {
	// Inferred marks an event that the source implies but does not record.
	Inferred bool `json:"inferred,omitzero"`
	// Evidence names what the adapter could see of the turn. The latest stands.
	Evidence string `json:"evidence,omitzero"`
	// Caveat is one sentence for whoever reads the verdict.
	Caveat string `json:"caveat,omitzero"`
	// Uncertain is a finding that this source can only show as possible.
	Uncertain Finding `json:"uncertain,omitzero"`
}

// Meta returns p as an event's meta.
func (p Provenance) Meta() jsontext.Value {
	meta, _ := Marshal(p) // Strings and a flag always encode.
	return meta
}

// Provenance reads the event's meta. Meta is free-form, so one that uses these
// keys for something else has no provenance.
func (e *Event) Provenance() Provenance {
	if !mentionsProvenance(e.Meta) {
		return Provenance{}
	}
	var said Provenance
	if Unmarshal(e.Meta, &said) != nil {
		return Provenance{}
	}
	return said
}

// mentionsProvenance spares most events the parsing of their meta.
func mentionsProvenance(meta []byte) bool {
	for {
		quote := bytes.IndexByte(meta, '"')
		if quote < 0 {
			return false
		}
		switch string(meta[:quote]) {
		case "inferred", "evidence", "caveat", "uncertain":
			return true
		}
		meta = meta[quote+1:]
	}
}
