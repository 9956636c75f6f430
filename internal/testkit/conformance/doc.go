// Package conformance has no code but its tests, which play the cases in
// testdata/conformance against a worker in any language. The README there
// describes the cases and the worker.
package conformance
