// Package tests holds the client's tests that need the service. If they were in
// package client, every module that imports it would list the service's
// dependencies in its go.sum.
package tests
