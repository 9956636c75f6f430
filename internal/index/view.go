package index

import (
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/turnkeeper/turnkeeper/events"
)

// usualID stands for a decision's id where that follows from its turn and number.
const usualID = "="

// viewCodec makes views small. Most of one is what every other says too, so they
// are compressed against a dictionary.
type viewCodec struct {
	decoder *zstd.Decoder
	// Only the writer uses these.
	encoder *zstd.Encoder
	json    []byte
}

func newViewCodec(dictionary []byte) (c *viewCodec, err error) {
	c = new(viewCodec)
	c.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderDictRaw(0, dictionary), zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<17), zstd.WithLowerEncoderMem(true))
	if err == nil {
		c.decoder, err = zstd.NewReader(nil, zstd.WithDecoderDictRaw(0, dictionary))
	}
	return c, err
}

// packedView is a turn without its name, and without the texts that only the log keeps.
type packedView struct {
	*events.Turn
	LacksTexts bool `json:"lacks_texts,omitzero"`
}

func shrink(key events.Key, t events.Turn) packedView {
	v := packedView{Turn: &t}
	t.Session, t.Turn, t.Decisions = "", "", slices.Clone(t.Decisions)
	for i := range t.Decisions {
		d := &t.Decisions[i]
		if d.Session, d.Turn = "", ""; d.ID == events.DecisionID(key, d.Number) {
			d.ID = usualID
		}
		if !d.Pending && (d.Text != "" || len(d.Sent) > 0) {
			d.Text, d.Sent, v.LacksTexts = "", nil, true
		}
	}
	return v
}

func (c *viewCodec) pack(dst []byte, key events.Key, t events.Turn) (_ []byte, err error) {
	if c.json, err = events.Append(c.json[:0], shrink(key, t)); err != nil {
		return dst, err
	}
	return c.encoder.EncodeAll(c.json, dst), nil
}

func (c *viewCodec) unpack(key events.Key, packed []byte) (t events.Turn, whole bool, err error) {
	v := packedView{Turn: &t}
	if err := c.decode(packed, &v); err != nil {
		return t, false, err
	}
	t.Session, t.Turn = key.Session, key.Turn
	for i := range t.Decisions {
		d := &t.Decisions[i]
		if d.Session, d.Turn = key.Session, key.Turn; d.ID == usualID {
			d.ID = events.DecisionID(key, d.Number)
		}
	}
	return t, !v.LacksTexts, nil
}

func (c *viewCodec) labels(packed []byte) (map[string]string, error) {
	var v struct {
		Labels map[string]string `json:"labels"`
	}
	err := c.decode(packed, &v)
	return v.Labels, err
}

func (c *viewCodec) decode(packed []byte, v any) error {
	data, err := c.decoder.DecodeAll(packed, make([]byte, 0, 2<<10))
	if err != nil || events.Unmarshal(data, v) != nil {
		return ErrCorrupt
	}
	return nil
}
