package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnkeeper/turnkeeper/events"
)

// MaxPartitions bounds the partitions of a store.
const MaxPartitions = 256

// layoutKey names the layout, both in the bucket and in each stream's metadata.
// With two copies, the loss of either does not pass for a new store.
const layoutKey = "turnkeeper.layout"

// These are the limits of the streams on an account that requires them.
const (
	streamLimit = 256 << 20
	bucketLimit = 4 << 20
)

var (
	// ErrConfig marks an error from [Open] that trying again cannot cure.
	ErrConfig = errors.New("cannot use this log")
	// ErrNoLog means that nothing is stored under the prefix.
	ErrNoLog = errors.New("there is no log")
)

// Config says where a store is, and how to make it if it is not there yet.
type Config struct {
	// Subjects is the prefix that stream and bucket names derive from.
	Subjects events.Subjects
	// Partitions and Replicas default to what is stored, or else 1.
	Partitions, Replicas int
	// Domain is the JetStream domain, if the streams are in one.
	Domain string
	// Existing makes no new store, and fails with [ErrNoLog] instead.
	Existing bool
	// Alone says that no other process can be using the store, so that an older
	// format is upgraded without first listening for older instances.
	Alone bool
	// ReadOnly creates and changes nothing, and leaves [Store.State] nil.
	ReadOnly bool
}

// Store is the whole log.
type Store struct {
	// Logs holds the partitions, in order.
	Logs []*Log
	// State is a bucket for what the log's users must share: leases and cursors.
	State jetstream.KeyValue
}

// layout is fixed when a store is made.
type layout struct {
	Version    int    `json:"version"`
	ID         string `json:"id"`
	Partitions int    `json:"partitions"`
}

// parseLayout reads the layout of any release, or says why it is of no use.
func parseLayout(stored string) (l layout, err error) {
	switch err := events.Unmarshal([]byte(stored), &l); {
	case err != nil || l.Version < 1:
		return l, fmt.Errorf("%w: its streams were not made by Turnkeeper; choose another prefix", ErrConfig)
	case l.Version > Version:
		return l, fmt.Errorf("%w: it was %w", ErrConfig, ErrVersion)
	}
	return l, nil
}

func (l layout) String() string {
	return fmt.Sprintf(`{"version":%d,"id":%q,"partitions":%d}`, l.Version, l.ID, l.Partitions)
}

// Open finds or makes the streams, and upgrades those of an earlier format. Any
// number of processes may do so at once.
func Open(ctx context.Context, nc *nats.Conn, c Config) (*Store, error) {
	a, err := newAccount(nc, c.Domain)
	if err != nil {
		return nil, fmt.Errorf("use JetStream: %w", err)
	}
	if err := c.check(nc); err != nil {
		return nil, err
	}
	s := new(Store)
	stored, err := s.findLayout(ctx, a.js, &c)
	if err != nil {
		return nil, err
	}
	l, err := parseLayout(stored)
	if err != nil {
		return nil, err
	}
	if c.Partitions != 0 && c.Partitions != l.Partitions {
		return nil, fmt.Errorf("%w: it has %d partitions, not %d; to change the count, export it and import into a new log",
			ErrConfig, l.Partitions, c.Partitions)
	}
	if l.Version < Version && !c.ReadOnly {
		if l, err = s.upgrade(ctx, nc, &c, l); err != nil {
			return nil, err
		}
	}
	blocks := newBlockCache()
	for n := range l.Partitions {
		shelf := &natsShelf{account: a, config: c, partition: n, log: l.ID}
		if err := c.openStream(ctx, shelf, l); err != nil {
			return nil, fmt.Errorf("open stream %s: %w", c.streamName(n), err)
		}
		log := NewLog(l.ID, n, &natsStream{a, c.streamName(n), c.subject(n)}, shelf)
		log.archive.partition, log.archive.blocks = n, blocks
		s.Logs = append(s.Logs, log)
	}
	return s, nil
}

// Partition returns the partition that holds a session. It is part of the format.
func (s *Store) Partition(session string) int {
	return int(crc32.ChecksumIEEE([]byte(session)) % uint32(len(s.Logs)))
}

func (c *Config) name(suffix string) string {
	return strings.ReplaceAll(string(c.Subjects), ".", "_") + "_" + suffix
}

func (c *Config) streamName(n int) string { return c.name("log_" + strconv.Itoa(n)) }
func (c *Config) subject(n int) string    { return string(c.Subjects) + ".log." + strconv.Itoa(n) }

func (c *Config) check(nc *nats.Conn) error {
	var major, minor int
	_, unknown := fmt.Sscanf(nc.ConnectedServerVersion(), "%d.%d", &major, &minor)
	switch {
	case c.Partitions < 0 || c.Partitions > MaxPartitions:
		return fmt.Errorf("%w: the partition count must be from 1 to %d", ErrConfig, MaxPartitions)
	case c.Replicas < 0 || c.Replicas > 5:
		return fmt.Errorf("%w: the replica count must be from 1 to 5", ErrConfig)
	case unknown != nil:
		return nats.ErrDisconnected
	case major == 2 && minor < 11:
		return fmt.Errorf("%w: nats-server is %s; 2.11 or later is needed", ErrConfig, nc.ConnectedServerVersion())
	case nc.MaxPayload() < 1<<20:
		return fmt.Errorf("%w: the server's max_payload is %d; raise it to its default of 1MB", ErrConfig, nc.MaxPayload())
	}
	return nil
}

// findLayout returns the stored layout, after storing one if there is none. It
// fills in c.Replicas and s.State.
func (s *Store) findLayout(ctx context.Context, js jetstream.JetStream, c *Config) (string, error) {
	fresh := []byte(layout{Version, uuid.NewString(), cmp.Or(c.Partitions, 1)}.String())
	switch first, err := js.Stream(ctx, c.streamName(0)); {
	case err == nil:
		stored := first.CachedInfo().Config
		fresh, c.Replicas = []byte(stored.Metadata[layoutKey]), cmp.Or(c.Replicas, stored.Replicas)
	case !errors.Is(err, jetstream.ErrStreamNotFound):
		return "", fmt.Errorf("look for stream %s: %w", c.streamName(0), err)
	case c.ReadOnly:
		return "", fmt.Errorf("%w under the prefix %q", ErrNoLog, c.Subjects)
	case c.Existing:
		if _, err := js.KeyValue(ctx, c.name("state")); errors.Is(err, jetstream.ErrBucketNotFound) {
			return "", fmt.Errorf("%w under the prefix %q", ErrNoLog, c.Subjects)
		}
	}
	if c.ReadOnly || len(fresh) == 0 {
		return string(fresh), nil
	}
	var err error
	if s.State, err = c.openBucket(ctx, js); err != nil {
		return "", fmt.Errorf("open bucket %s: %w", c.name("state"), err)
	}
	stored, err := GetOrCreate(ctx, s.State, layoutKey, fresh)
	return string(stored), err
}

// GetOrCreate returns a key's value, after giving it one if it has none. Of
// several callers at once, all get the same.
func GetOrCreate(ctx context.Context, bucket jetstream.KeyValue, key string, value []byte) ([]byte, error) {
	entry, err := bucket.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		if _, err = bucket.Create(ctx, key, value); err == nil {
			return value, nil
		} else if errors.Is(err, jetstream.ErrKeyExists) {
			entry, err = bucket.Get(ctx, key)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read or create %s: %w", key, err)
	}
	return entry.Value(), nil
}

// openBucket writes only if it has to, so that a log on a full disk still opens.
func (c *Config) openBucket(ctx context.Context, js jetstream.JetStream) (jetstream.KeyValue, error) {
	wanted := jetstream.KeyValueConfig{Bucket: c.name("state"), Description: "Turnkeeper's leases and cursors", Replicas: cmp.Or(c.Replicas, 1)}
	switch stream, err := js.Stream(ctx, "KV_"+wanted.Bucket); {
	case err == nil && stream.CachedInfo().Config.Replicas == wanted.Replicas:
		return js.KeyValue(ctx, wanted.Bucket)
	case err == nil:
		wanted.MaxBytes = stream.CachedInfo().Config.MaxBytes
	case !errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, err
	}
	bucket, err := js.CreateOrUpdateKeyValue(ctx, wanted)
	if hasCode(err, codeMaxBytesRequired) {
		wanted.MaxBytes = bucketLimit
		return js.CreateOrUpdateKeyValue(ctx, wanted)
	}
	return bucket, err
}

// openStream makes a partition's stream, or brings its settings up to date.
func (c *Config) openStream(ctx context.Context, shelf *natsShelf, l layout) error {
	n := shelf.partition
	stream, err := shelf.js.Stream(ctx, c.streamName(n))
	if errors.Is(err, jetstream.ErrStreamNotFound) && !c.ReadOnly {
		_, err := shelf.create(ctx, jetstream.StreamConfig{
			Name: c.streamName(n), Description: "A partition of Turnkeeper's log", Subjects: []string{c.subject(n)},
			Replicas: cmp.Or(c.Replicas, 1), Metadata: map[string]string{layoutKey: l.String()},
		}, streamLimit)
		return err
	}
	if err != nil || c.ReadOnly {
		return err
	}
	stored := stream.CachedInfo().Config
	if fault := unfit(&stored, c.subject(n), l); fault != "" {
		return fmt.Errorf("%w: %s", ErrConfig, fault)
	}
	replicas := cmp.Or(c.Replicas, stored.Replicas)
	if replicas == stored.Replicas && stored.Metadata[layoutKey] == l.String() {
		return nil
	}
	// The stream goes last, so that a start that is cut short leaves it to the next.
	if err := shelf.replicate(ctx, replicas); err != nil {
		return err
	}
	stored.Replicas, stored.Metadata[layoutKey] = replicas, l.String()
	_, err = shelf.js.UpdateStream(ctx, stored)
	return err
}

// unfit says why a stream cannot keep the log's promises, if so.
func unfit(s *jetstream.StreamConfig, subject string, l layout) string {
	switch own, err := parseLayout(s.Metadata[layoutKey]); {
	case errors.Is(err, ErrVersion):
		return "the stream was " + ErrVersion.Error()
	case own.ID != l.ID || len(s.Subjects) != 1 || s.Subjects[0] != subject:
		return "the stream belongs to another log; restore all streams and the bucket from one backup, or choose another prefix"
	case s.Storage != jetstream.FileStorage || s.PersistMode == jetstream.AsyncPersistMode:
		return "the stream acknowledges before it writes to disk; it needs file storage and the default persist_mode"
	case s.Retention != jetstream.LimitsPolicy || s.MaxAge > 0 || s.MaxMsgsPerSubject > 0 ||
		s.Discard == jetstream.DiscardOld && (s.MaxMsgs > 0 || s.MaxBytes > 0):
		return "the stream deletes messages by itself, which would cut open turns; remove its limits and use --retain"
	case !s.AllowDirect:
		return "the stream needs allow_direct"
	}
	return ""
}
