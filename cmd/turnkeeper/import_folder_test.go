package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestImportOfAFolderStoresEachTurnOnceAndNamesWhatItCouldNotRead(t *testing.T) {
	// The transcript and the trajectory tell of the same turn.
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(filepath.Join("..", "..", "testdata", "openclaw", "final-true"))); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, "broken.jsonl"), []byte("oops\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	o := newOperator(t)
	o.fails(exitFailed, "", []string{"import", folder}, "broken.jsonl", "safe to run import again")
	turns := o.run("turns", "--all", "--json")
	if strings.Count(turns, "\n") != 1 {
		t.Errorf("the service has:\n%s", turns)
	}
	o.says(turns, `"faults":[]`)
	o.fails(exitFailed, "", []string{"import", t.TempDir()}, "found no logs")
}
