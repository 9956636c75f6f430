// Package faults tests real Turnkeeper and NATS processes under kills, pauses,
// power cuts, full disks and overload. It has only tests, which need Linux and
// the build tag faults; those that mount a disk need root.
//
//	go test -tags faults ./internal/faults
//	go test -tags faults ./internal/faults -v -full -timeout 30m
package faults
