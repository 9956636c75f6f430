// Package store keeps Turnkeeper's log in JetStream. Each partition is a numbered
// sequence of commits. A [Commit] is appended as one message of a short stream,
// and later moves, compressed together with its neighbours, to an archive that
// can be rewritten. Readers do not see the difference.
//
// It guarantees that
//   - an append lands only directly after the commit that its writer saw last,
//     so of two writers at most one succeeds;
//   - an append that returns nil is stored, and is on disk if the server syncs
//     every write;
//   - a read never passes over a missing or altered commit in silence;
//   - archiving and erasing lose no other commit, wherever they are cut short and
//     however many processes do them at once.
package store
