package store_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/natstest"
	"github.com/turnkeeper/turnkeeper/store"
)

// Two writers both believe that the log is empty. Only the first commits.
func Example() {
	dir := must(os.MkdirTemp("", "store"))
	defer os.RemoveAll(dir)
	nc, stop, err := natstest.Start(dir)
	if err != nil {
		log.Panic(err)
	}
	defer stop()

	ctx := context.Background()
	s := must(store.Open(ctx, nc, store.Config{Subjects: events.DefaultSubjects}))
	partition := s.Logs[s.Partition("chat-1")]
	for _, turn := range []string{"first", "second"} {
		err := partition.Append(ctx, &store.Commit{
			Seq: 1, Time: time.Now(), Horizon: store.Horizon{Floor: 1},
			Entries: []store.Entry{{Key: events.Key{Session: "chat-1", Turn: turn}, First: 1}},
		})
		fmt.Println(turn, "fenced:", errors.Is(err, store.ErrFenced))
	}
	fmt.Println("stored:", must(partition.Get(ctx, 1)).Entries[0].Key.Turn)
	// Output:
	// first fenced: false
	// second fenced: true
	// stored: first
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}
