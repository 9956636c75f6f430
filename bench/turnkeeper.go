package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// indexLagLimit is how far lists may lag behind the log.
const indexLagLimit = time.Second

// turnkeeper is a running `turnkeeper serve`.
type turnkeeper struct {
	*process
	dir, http, nats string
	// ready is how long it took to start.
	ready  time.Duration
	conn   *nats.Conn
	client *client.Client
}

// serve starts the service on a data folder, with its embedded NATS server unless
// natsURL names another.
func (b *bench) serve(ctx context.Context, dir, natsURL string, flags ...string) (*turnkeeper, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	t := &turnkeeper{dir: dir, http: addresses[0], nats: natsURL}
	args := []string{"serve", "--data", dir, "--http", t.http, "--nats", natsURL}
	if natsURL == "" {
		t.nats, args[5], args[6] = addresses[1], "--nats-listen", addresses[1]
	}
	began := time.Now()
	if t.process, err = start(ctx, b.program("turnkeeper"), append(args, flags...)...); err != nil {
		return nil, err
	}
	if err := t.await(ctx, func() error { return get("http://" + t.http + "/readyz") }); err != nil {
		return nil, err
	}
	t.ready = time.Since(began)
	if t.conn, err = nats.Connect(t.nats); err != nil {
		t.process.stop()
		return nil, err
	}
	t.client = client.New(t.conn, client.Options{})
	return t, nil
}

// withEmpty runs use against a service with an empty store, and then deletes it.
func (b *bench) withEmpty(ctx context.Context, use func(*turnkeeper) error, flags ...string) error {
	dir, err := b.folder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	t, err := b.serve(ctx, dir, "", flags...)
	if err != nil {
		return err
	}
	defer t.stop()
	return use(t)
}

func (t *turnkeeper) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = t.client.Close(ctx) // Only a failed row leaves it work.
	t.conn.Close()
	t.process.stop()
}

func (t *turnkeeper) overHTTP() (sender, error) { return dialHTTP(t.http, eventsPath) }

func eventsPath(dst []byte, _ *turn) []byte { return append(dst, "/v1/events"...) }

// confirm checks that the index kept up with a load that has just ended, and that
// it shows as many turns, all delivered.
func (t *turnkeeper) confirm(ctx context.Context, since time.Time, turns int) error {
	// A list waits for the index to hold all that was answered before it.
	began := time.Now()
	if _, err := t.client.TurnsPage(ctx, events.TurnsQuery{Paging: events.Paging{Limit: 1}}); err != nil {
		return err
	}
	if lag := time.Since(began); lag > indexLagLimit {
		return fmt.Errorf("the index did not keep up: it was %s behind", lag)
	}
	return t.confirmDelivered(ctx, since, turns)
}

func (t *turnkeeper) confirmDelivered(ctx context.Context, since time.Time, turns int) error {
	counts, err := t.client.Counts(ctx, events.CountsQuery{Filter: events.Filter{Since: since}})
	if err != nil {
		return err
	}
	if delivered := counts.Outcomes[events.OutcomeDelivered]; counts.Turns != turns || delivered != turns {
		return fmt.Errorf("%d turns were sent, but the index has %d, and %d delivered", turns, counts.Turns, delivered)
	}
	return nil
}

func get(url string) error {
	return succeeded(http.Get(url))
}
