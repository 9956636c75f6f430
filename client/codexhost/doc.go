// Package codexhost runs a chat agent on `codex app-server` and carries out
// Turnkeeper's decisions. The caller supplies inputs and a function that posts
// to the chat; [Host.Run] does the rest of a turn.
//
// A host is a [client.Bot] whose agent is Codex, so it handles long answers,
// drafts, redeliveries, crashes and outages as any bot does. Beyond that:
//
//   - It offers the model a message tool, and claims each send before it posts.
//   - On release or cancel it interrupts Codex, but only once every send's item
//     has completed, so that Codex never records a delivered message as failed.
//   - A continue, a retry or a follow-up is another Codex turn on the same
//     thread, reported as another attempt of the same Turnkeeper turn.
//   - A finalize is one model call on the thread's history, made with
//     thread/sample. Codex runs no tool for it, so a finalizer cannot act.
//   - It names each session's thread, and resumes it after a restart or once it
//     has forgotten an idle session.
package codexhost
