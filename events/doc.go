// Package events is Turnkeeper's wire vocabulary: the events a runtime reports,
// the decisions it gets back, the projected turn, queries, subjects and error
// codes.
//
// Every type here has one JSON form, used over NATS, over HTTP, in the log and
// in exports. What [ParseRequest] or a [Decoder] returns is valid: required
// fields are present, listed values are in lower case, and every limit holds.
// The package does no I/O and imports no other part of Turnkeeper.
package events
