// Package openclaw turns what OpenClaw stores into events. It reads a session
// transcript, a trajectory export and the agent's SQLite file.
//
// All three hold the same message rows, so each reader only gathers rows into a
// [Run], and one translation serves them all. A turn's session is OpenClaw's
// session id and its name is the run id, whichever source it came from.
//
// OpenClaw records neither where an attempt begins nor most of its own posts.
// Events that stand for those are marked as inferred.
package openclaw
