package api

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/turnkeeper/turnkeeper/internal/version"
)

const (
	serviceName = "turnkeeper"
	description = "Decides how a chat agent's turn ends: one reply, one notice, or an alert that says why not."
)

// announce answers the $SRV requests of the NATS service protocol. A
// micro.Service would, but it replies on any subject that a caller names, and
// its statistics hold only for endpoints that serve one request at a time.
func (n *NATS) announce(conn *nats.Conn) error {
	self := micro.ServiceIdentity{
		Name: serviceName, ID: uuid.NewString(), Version: version.Number,
		Metadata: map[string]string{"prefix": string(n.subjects)},
	}
	started := time.Now().UTC()
	for verb, report := range map[micro.Verb]func() any{
		micro.PingVerb:  func() any { return micro.Ping{ServiceIdentity: self, Type: micro.PingResponseType} },
		micro.InfoVerb:  func() any { return n.info(self) },
		micro.StatsVerb: func() any { return n.stats(self, started) },
	} {
		for _, scope := range [][2]string{{}, {self.Name}, {self.Name, self.ID}} {
			subject, err := micro.ControlSubject(verb, scope[0], scope[1])
			if err != nil {
				return err
			}
			if err := n.subscribe(conn, subject, "", func(msg *nats.Msg) {
				if body, err := json.Marshal(report()); err == nil && n.mayAnswer(msg.Reply) {
					_ = msg.Respond(body) // The caller asks again.
				}
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *NATS) info(self micro.ServiceIdentity) micro.Info {
	info := micro.Info{ServiceIdentity: self, Type: micro.InfoResponseType, Description: description}
	for _, e := range n.endpoints {
		info.Endpoints = append(info.Endpoints, micro.EndpointInfo{Name: e.name, Subject: e.subject, QueueGroup: queueGroup})
	}
	return info
}

func (n *NATS) stats(self micro.ServiceIdentity, started time.Time) micro.Stats {
	stats := micro.Stats{ServiceIdentity: self, Type: micro.StatsResponseType, Started: started}
	for _, e := range n.endpoints {
		requests, elapsed := e.meter.requests.Load(), e.meter.elapsed.Load()
		totals := &micro.EndpointStats{
			Name: e.name, Subject: e.subject, QueueGroup: queueGroup,
			NumRequests: int(requests), NumErrors: int(e.meter.failures.Load()),
			ProcessingTime: time.Duration(elapsed), AverageProcessingTime: time.Duration(elapsed / max(requests, 1)),
		}
		if code := e.meter.lastFailure.Load(); code != nil {
			totals.LastError = string(*code)
		}
		stats.Endpoints = append(stats.Endpoints, totals)
	}
	return stats
}
