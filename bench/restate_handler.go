package main

import (
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	sdk "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// turnObject is Turnkeeper's job as a Restate virtual object, keyed by turn. It
// validates a request, runs the same rules, stores the same records and gives the
// same answer. Like the service, it keeps open turns in memory and reads their
// records only if it lacks one. It has less to do: no index, timers or live subjects.
type turnObject struct {
	policies *settlement.Policies
	open     sync.Map // by key: *openTurn
}

type openTurn struct {
	*projector.Turn
	commits int
}

func serveHandler() (url string, stop func(), err error) {
	object := &turnObject{policies: settlement.DefaultPolicies()}
	handler, err := server.NewRestate().
		WithLogger(slog.DiscardHandler, true).
		Bind(sdk.NewObject("Turn").Handler("submit", sdk.NewObjectHandler(object.submit, sdk.WithBinary))).
		Handler()
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	s := &http.Server{Handler: handler, Protocols: new(http.Protocols)}
	s.Protocols.SetUnencryptedHTTP2(true)
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.Serve(listener) }) // It always ends with an error.
	return "http://" + listener.Addr().String(), func() {
		_ = s.Close()
		serving.Wait()
	}, nil
}

func (o *turnObject) submit(ctx sdk.ObjectContext, body []byte) ([]byte, error) {
	request, err := events.ParseRequest(body)
	if err != nil {
		return nil, sdk.ToTerminalError(err)
	}
	t, err := o.load(ctx, request.Events[0].Key())
	if err != nil {
		return nil, err
	}
	var records []events.Record
	for i := range request.Events {
		request.Events[i].At = time.Now().UTC()
		if records, err = settlement.Step(t.Turn, &request.Events[i], o.policies, records); err != nil {
			return nil, sdk.ToTerminalError(err)
		}
	}
	var answer events.Answer
	for i := range request.Events {
		t.Answer(&answer, &request.Events[i])
	}
	commit, err := events.Marshal(records)
	if err != nil {
		return nil, err
	}
	sdk.Set(ctx, strconv.Itoa(t.commits), commit, sdk.WithBinary)
	t.commits++
	if t.Live() {
		o.open.Store(sdk.Key(ctx), t)
	}
	return events.Marshal(answer)
}

// load takes the turn out of memory if it is there and current, and otherwise
// folds its commits, each of which is under its number.
func (o *turnObject) load(ctx sdk.ObjectContext, key events.Key) (*openTurn, error) {
	commits, failure := sdk.Keys(ctx)
	if failure != nil {
		return nil, failure
	}
	if cached, ok := o.open.LoadAndDelete(sdk.Key(ctx)); ok && cached.(*openTurn).commits == len(commits) {
		return cached.(*openTurn), nil
	}
	t := &openTurn{Turn: projector.New(key)}
	for ; t.commits < len(commits); t.commits++ {
		commit, failure := sdk.Get[[]byte](ctx, strconv.Itoa(t.commits), sdk.WithBinary)
		if failure != nil {
			return nil, failure
		}
		var records []events.Record
		if err := events.Unmarshal(commit, &records); err != nil {
			return nil, err
		}
		for _, r := range records {
			if err := t.Apply(r); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}
