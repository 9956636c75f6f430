// Package client connects an agent runtime to Turnkeeper over NATS.
//
// A runtime reports what happens in a turn, claims each send before it makes
// it, and carries out decisions. A [Bot] does all of that around your model loop
// and your chat. A runtime with a structure of its own uses [Client.StartTurn] and
// [Client.Handle], and an adapter that already has events [Client.Report] and
// [Client.Claim].
//
// # Events
//
// Each session has one queue with one request in flight, so a claim never
// overtakes the events before it. A request carries whatever has queued. An
// event that the service refuses is dropped and passed to [Options.OnError],
// and the rest are sent. While the service is unreachable or overloaded, events
// wait in memory, up to [Options.MaxBuffered], and are sent again until they
// are answered.
//
// # Claims
//
// A send that the runtime would make anyway goes out after
// [Options.ClaimTimeout] without an answer, or at once in a known outage, so
// Turnkeeper never causes silence. A send or an attempt that carries out a
// decision waits for the answer, so Turnkeeper never causes a duplicate.
//
// # Decisions
//
// Decisions come from answers, from the live subjects and from the list of
// pending ones, which is read at the start, after a reconnect and every
// [Options.SweepEvery]. A client handles each once, in its turn's order, no
// sooner than its After, and only if the service says it is still pending.
// A decision that is never pending (suppress, alert, close) can be missed while
// the client is disconnected; [Client.Follow] misses nothing.
//
// Workers with the same [Options.Runtime] share its decisions. Two of them may
// be handed the same one, and the claim lets only one carry it out. A release
// or a cancel always goes to the worker that reported the attempt. A worker
// sends heartbeats, and when they stop the others take over its turns.
package client
