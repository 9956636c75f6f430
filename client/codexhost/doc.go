// Package codexhost runs a chat agent on `codex app-server` and carries out
// Turnkeeper's decisions. The caller supplies inputs and a function that posts
// to the chat; [Host.Run] does the rest of a turn.
//
// # What the host does
//
//   - It offers the model a message tool, and claims each send before it posts.
//   - On release or cancel it interrupts Codex, but only once every send's item
//     has completed, so that Codex never records a delivered message as failed.
//   - A continue or a retry is another Codex turn on the same thread, reported
//     as another attempt of the same Turnkeeper turn.
//   - A finalize is one model call on the thread's history, made with
//     thread/sample. Codex runs no tool for it, so a finalizer cannot act.
//   - A deliver, a fallback and the status line for a stall are posted by
//     [Options.Send].
//
// # Without the service
//
// Sends go out after the client's claim timeout, and so does closing text in
// automatic mode. Events wait in the client's buffer. Nothing is finalized.
package codexhost
