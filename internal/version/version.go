// Package version holds the release number.
package version

// Number is a semantic version without a leading v, as NATS services need it.
const Number = "0.1.0"
