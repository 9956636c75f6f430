package store

import (
	"context"
	"fmt"
)

// Shelf holds the volumes of one partition's archive. [Open] makes each volume a
// JetStream stream, since deleting a stream is the one way to have NATS remove
// bytes from every file, and since after a crash NATS reads all of a stream that
// was being written. A simulation can supply its own.
type Shelf interface {
	// List returns every volume, in any order.
	List(ctx context.Context) ([]VolumeID, error)
	// Create makes an empty volume, unless it is there.
	Create(ctx context.Context, v VolumeID) error
	// Describe returns what a volume holds, or [ErrMissing] if there is none.
	Describe(ctx context.Context, v VolumeID) (Contents, error)
	// Append stores a message at label.Position if the last is just before it,
	// and otherwise returns [ErrFenced]. After any other error it may still land.
	Append(ctx context.Context, v VolumeID, label Label, data []byte) error
	// Get returns a message, or [ErrMissing]. Unless sure is true, a replica may
	// answer, and an error proves nothing.
	Get(ctx context.Context, v VolumeID, position uint64, sure bool) ([]byte, error)
	// Finish says that a volume takes no more messages. It may drop the first.
	Finish(ctx context.Context, v VolumeID) error
	// Delete removes a volume, if it is there.
	Delete(ctx context.Context, v VolumeID) error
}

// VolumeID names a volume. It holds the commits from From up to the next volume's.
// Erasing copies it to its next generation.
type VolumeID struct{ From, Generation uint64 }

func (v VolumeID) String() string { return fmt.Sprintf("%d_%d", v.From, v.Generation) }

// Contents is what a volume holds.
type Contents struct {
	// Labels are in any order.
	Labels []Label
	// Last is the last position used, and Bytes the volume's size.
	Last, Bytes uint64
}

// Label says what a message of a volume is, without reading it.
type Label struct {
	Position uint64
	Kind     LabelKind
	// Range holds the commits of a block.
	Range
}

// LabelKind tells blocks from the markers, which have no data.
type LabelKind string

// The values of LabelKind.
const (
	labelBlock LabelKind = "block"
	// labelOpened is the first message of every volume.
	labelOpened LabelKind = "opened"
	// labelFull ends a volume: later commits go to the next.
	labelFull LabelKind = "full"
	// labelMoved ends a generation: later commits go to its copy.
	labelMoved LabelKind = "moved"
	// labelCopied says that a generation has all that the one before it had.
	labelCopied LabelKind = "copied"
)
