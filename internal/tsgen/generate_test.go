package main

import (
	"bytes"
	"os"
	"testing"
)

func TestCommittedTypesMatchTheGoSource(t *testing.T) {
	want, err := generate(source)
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(target)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
		t.Errorf("%s is out of date: run `go generate ./internal/tsgen`", target)
	}
}
