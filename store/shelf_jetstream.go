package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// logKey names, in a volume's metadata, the log that it belongs to.
	logKey = "turnkeeper.log"
	// volumeLimit is a volume's limit on an account that requires one. It leaves
	// room for the last block.
	volumeLimit = volumeBytes + 4<<20
)

// natsShelf is a [Shelf] in JetStream. A message's label is its subject, so that
// one request lists them all.
type natsShelf struct {
	*account
	config    Config
	log       string
	partition int
}

func (s *natsShelf) subjects() string {
	return fmt.Sprintf("%s.archive.%d.", s.config.Subjects, s.partition)
}

func (s *natsShelf) names() string { return s.config.name(fmt.Sprintf("archive_%d_", s.partition)) }

// stream returns a volume's stream, whose subject is the prefix of its labels.
func (s *natsShelf) stream(v VolumeID) *natsStream {
	return &natsStream{s.account, s.names() + v.String(), s.subjects() + v.String() + "."}
}

func (s *natsShelf) List(ctx context.Context) (volumes []VolumeID, err error) {
	ctx, cancel, err := s.request(ctx, readTimeout)
	defer cancel()
	if err != nil {
		return nil, err
	}
	names := s.js.StreamNames(ctx, jetstream.WithStreamListSubject(s.subjects()+">"))
	for name := range names.Name() {
		var v VolumeID
		if _, err := fmt.Sscanf(strings.TrimPrefix(name, s.names()), "%d_%d", &v.From, &v.Generation); err == nil {
			volumes = append(volumes, v)
		}
	}
	return volumes, cmp.Or(names.Err(), ctx.Err())
}

// Create gives the volume as many replicas as the partition's stream has now.
func (s *natsShelf) Create(ctx context.Context, v VolumeID) error {
	ctx, cancel, err := s.request(ctx, adminTimeout)
	defer cancel()
	if err != nil {
		return err
	}
	hot, err := s.js.Stream(ctx, s.config.streamName(s.partition))
	if err != nil {
		return err
	}
	stream, like := s.stream(v), hot.CachedInfo().Config
	_, err = s.create(ctx, jetstream.StreamConfig{
		Name: stream.name, Description: "A volume of Turnkeeper's archive", Subjects: []string{stream.subject + ">"},
		Replicas: like.Replicas, Placement: like.Placement, Metadata: map[string]string{logKey: s.log},
	}, volumeLimit)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return err
}

func (s *natsShelf) Describe(ctx context.Context, v VolumeID) (Contents, error) {
	stream := s.stream(v)
	info, err := stream.info(ctx, readTimeout, `{"subjects_filter":">"}`)
	switch {
	case hasCode(err, jetstream.JSErrCodeStreamNotFound):
		return Contents{}, ErrMissing
	case err != nil:
		return Contents{}, err
	case info.Config.Metadata[logKey] != s.log:
		return Contents{}, fmt.Errorf("%w: stream %s belongs to another log; restore all streams and the bucket from one backup", ErrConfig, stream.name)
	}
	contents := Contents{Last: info.State.LastSeq, Bytes: info.State.Bytes}
	for subject := range info.State.Subjects {
		var l Label
		if _, err := fmt.Sscanf(strings.TrimPrefix(subject, stream.subject), "%d.%d.%d.%s", &l.Position, &l.From, &l.To, &l.Kind); err == nil {
			contents.Labels = append(contents.Labels, l)
		}
	}
	return contents, nil
}

func (s *natsShelf) Append(ctx context.Context, v VolumeID, l Label, data []byte) error {
	stream := s.stream(v)
	stream.subject += fmt.Sprintf("%d.%d.%d.%s", l.Position, l.From, l.To, l.Kind)
	return stream.Append(ctx, l.Position, data)
}

func (s *natsShelf) Get(ctx context.Context, v VolumeID, position uint64, sure bool) ([]byte, error) {
	if sure {
		return s.stream(v).Get(ctx, position)
	}
	found, err := s.stream(v).Scan(ctx, position, 1)
	if len(found) == 0 || found[0].Seq != position {
		return nil, cmp.Or(err, ErrMissing)
	}
	return found[0].Data, nil
}

// Finish purges the opening marker. NATS then saves its summary of the stream at
// once, and need not read the volume after a crash.
func (s *natsShelf) Finish(ctx context.Context, v VolumeID) error { return s.stream(v).Purge(ctx, 2) }

func (s *natsShelf) Delete(ctx context.Context, v VolumeID) error {
	err := s.stream(v).call(ctx, adminTimeout, "STREAM.DELETE.", "", new(struct{}))
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) {
		return nil
	}
	return err
}

// replicate gives every volume a count of replicas.
func (s *natsShelf) replicate(ctx context.Context, replicas int) error {
	volumes, err := s.List(ctx)
	if err != nil {
		return err
	}
	for _, v := range volumes {
		info, err := s.stream(v).info(ctx, readTimeout, "{}")
		if err == nil && info.Config.Replicas != replicas {
			info.Config.Replicas = replicas
			_, err = s.js.UpdateStream(ctx, info.Config)
		}
		if err != nil {
			return fmt.Errorf("change the replicas of volume %v: %w", v, err)
		}
	}
	return nil
}
