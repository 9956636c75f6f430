// Package replay decides recorded turns with no server. Files or events go in,
// and turns come out, each with the decisions that a service would have made.
//
// [Files] reads every format that the turnkeeper command reads, and [Events]
// takes events from a program, such as a test of a runtime. [Summarize] goes
// through a log too large for memory, and a [Replayer] takes records one by one.
//
// # Guarantees
//
// The rules are the service's own, so the same events under the same policy give
// the same decisions. No clock is read. Replay supplies the one thing that a
// runtime's record lacks: a tick at each deadline that falls between two events
// of a turn. No timer fires after a turn's last event, so end a turn with an
// event of the type [events.Tick] to see what happens later.
//
// A service's export is decided again under its recorded policy and ticks, and
// [Result.Drift] says where that departs from what the service decided.
package replay
