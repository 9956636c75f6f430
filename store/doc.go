// Package store keeps Turnkeeper's log in JetStream: one stream for each
// partition, one message for each [Commit].
//
// It guarantees that
//   - an append lands only directly after the commit that its writer saw last,
//     so of two writers at most one succeeds;
//   - an append that returns nil is stored, and is on disk if the server syncs
//     every write;
//   - a read never passes over a missing or altered commit in silence.
package store
