// Package tests holds the Codex host's tests that need the service. If they were in
// package codexhost, every module that imports it would list the service's
// dependencies in its go.sum.
package tests
