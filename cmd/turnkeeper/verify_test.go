package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVerifyNamesLostCommitsAndTurns(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../testdata/format-1/data")); err != nil {
		t.Fatal(err)
	}
	expect := func(want error, flag string, phrases ...string) {
		t.Helper()
		var out strings.Builder
		root := rootCommand()
		root.Writer = &out
		if err := root.Run(t.Context(), []string{"turnkeeper", "verify", "--data", dir, flag}); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v\n%s", err, want, &out)
		}
		for _, phrase := range phrases {
			if !strings.Contains(out.String(), phrase) {
				t.Errorf("the output lacks %q:\n%s", phrase, &out)
			}
		}
	}
	expect(nil, "--json=false", "partition 1: ", "The log is sound.")

	blocks, _ := filepath.Glob(filepath.Join(dir, "log", "jetstream", "*", "streams", "*", "msgs", "*.blk"))
	for _, path := range blocks {
		data, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, bytes.Replace(data, []byte("Reply s2"), []byte("Reply s3"), 1), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	expect(exitCode(exitFound), "--json=false", "lost: commit 4\n", `damaged: session "chat-1" turn "delivered"`, "--accept-damage")
	expect(exitCode(exitFound), "--json", `"lost":[{"from":4,"to":4}]`)
}
