// Package codexprojector translates what Codex says into Turnkeeper events.
// [Wire] reads the messages of an app-server connection, live or recorded, and
// [Rollout] reads the session files that Codex writes.
//
// Codex does not say which model response an item belongs to, and it reports
// the calls of one response in any order. It does report token usage once a
// response has ended and all its calls have returned. The translators cut a
// turn at those boundaries and treat each segment as one response, which is
// what tells work before a progress message from work beside or after it.
//
// # What is held back
//
// Every start and finish of a call is returned by the line that shows it, and
// so is the end of a response whose calls oblige Codex to ask the model again.
// The end of any other response is held until the next line that moves its
// turn on, because only that line tells a last response from one whose call
// left no item. Whatever an older call reports meanwhile is held with it. A
// turn that no request of the host's announced starts at its first input or
// output, which shows whether a person waits for it. Flush returns what is still held.
//
// # Guarantees
//
// Every event is valid, with long ids and texts clipped to their limits.
// Unknown messages are passed over, and unknown items count as work. Memory
// follows the running turns: ended turns, idle threads and unanswered requests
// are remembered only up to a fixed number. The package has no clock and does
// no I/O. A translator is not safe for concurrent use.
package codexprojector
