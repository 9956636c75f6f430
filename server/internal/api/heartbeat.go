package api

import (
	"net/http"

	"github.com/turnkeeper/turnkeeper/events"
)

// maxHeartbeatBytes has room for the longest id, however it is escaped.
const maxHeartbeatBytes = 4 << 10

func (a *API) heartbeat(body []byte) (events.HeartbeatAnswer, error) {
	var beat events.Heartbeat
	if len(body) > maxHeartbeatBytes || events.Unmarshal(body, &beat) != nil {
		return events.HeartbeatAnswer{}, events.Errorf(events.ErrInvalidJSON, `a heartbeat is one JSON object, such as {"worker":"w1"}`)
	}
	if beat.Worker == "" || len(beat.Worker) > events.MaxIDBytes {
		err := events.Errorf(events.ErrInvalidEvent, `"worker" must be the worker's id, of 1 to %d bytes`, events.MaxIDBytes)
		err.Field = "worker"
		return events.HeartbeatAnswer{}, err
	}
	return a.engine.Heartbeat(beat)
}

func (a *API) postHeartbeat(w http.ResponseWriter, r *http.Request) error {
	x := exchanges.Get().(*exchange)
	defer a.release(x)
	if err := a.readBody(x, w, r, maxHeartbeatBytes); err != nil {
		return err
	}
	answer, err := a.heartbeat(x.body.Bytes())
	if err != nil {
		return err
	}
	return writeResult(w, answer)
}

// heartbeat has a subscription of its own, so that no backlog of events makes a
// worker look lost.
func (n *NATS) heartbeat(r request) {
	var body []byte
	answer, err := n.api.heartbeat(r.Data)
	if err == nil {
		body, err = events.Marshal(answer)
	}
	r.finish(body, err)
}
