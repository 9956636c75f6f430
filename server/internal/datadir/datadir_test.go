package datadir

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "not a Turnkeeper data folder") {
		t.Errorf("opening a missing folder: %v", err)
	}
	first, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Create(path); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second holder got %v", err)
	}
	first.Close()
	second, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}

func TestChatsArePrivateAndOtherFoldersKeepTheirMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	empty, shared := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(shared, "notes.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]os.FileMode{empty: 0o700, shared: 0o755} {
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
		d, err := Create(path)
		if err != nil {
			t.Fatal(err)
		}
		d.Close()
		for folder, want := range map[string]os.FileMode{path: want, d.Log(): 0o700, d.Index(): 0o700} {
			if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s: got %v, %v, want %v", folder, info, err, want)
			}
		}
	}
}
