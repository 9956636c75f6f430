//go:build browser

package web_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/replay"
)

// copyOfTestdata is for reading all of it: SQLite leaves files beside a database that it opens.
func copyOfTestdata(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../../testdata")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// tally counts turns in all, those with any fault, and those with each.
type tally map[string]int

// audited returns what `turnkeeper audit` finds under a path.
func audited(t *testing.T, path string) tally {
	var summary strings.Builder
	cmd := exec.Command(proctest.Binary(t), "audit", "--json", path)
	cmd.Stderr = &summary
	listed, _ := cmd.Output() // It exits with 1 if it lists any.
	counts := tally{}
	read := regexp.MustCompile(`Read (\d+) turns`).FindStringSubmatch(summary.String())
	if read == nil {
		t.Fatalf("audit says: %s", &summary)
	}
	counts["turns"] = must(strconv.Atoi(read[1]))
	for line := range strings.Lines(string(listed)) {
		var turn events.Turn
		if err := events.Unmarshal([]byte(line), &turn); err != nil {
			t.Fatal(err)
		}
		counts["attention"]++
		for _, fault := range turn.Faults {
			counts[string(fault)]++
		}
	}
	if counts[string(events.FaultMissingReply)] == 0 || counts[string(events.FaultDuplicateReply)] == 0 {
		t.Fatalf("audit finds too little to compare: %v", counts)
	}
	t.Log("audit:", counts)
	return counts
}

// counted is an expression for the same tally, read off the list.
const counted = `(n => Object.fromEntries([
	["turns", n(document.querySelector("h1"))],
	["attention", n(document.querySelector("#attention b"))],
	...[...document.querySelectorAll("#by-Fault a")].map(a => [a.firstChild.textContent, n(a.lastChild)]),
]))(e => parseInt(e.textContent.replaceAll(",", "")))`

func TestBrowserCountsEqualAuditsOnAllTestdata(t *testing.T) {
	testdata := copyOfTestdata(t)
	want := audited(t, testdata)
	child := proctest.Run(t, []string{"TMPDIR=" + t.TempDir()}, proctest.Binary(t), "audit", "--web", testdata)
	b := &tab{browser: startChromium(t), t: t}
	proctest.Eventually(t, func() error {
		address := regexp.MustCompile(`at (http://127\.0\.0\.1:\S+)\n`).FindStringSubmatch(child.Output())
		if address == nil {
			return errors.New("audit --web has printed no address")
		}
		return b.navigate(address[1])
	})
	b.await(counted, want)
}

// Several files tell of one turn, and a service would keep only the first. So
// each file's turns get sessions of their own.
func TestBrowserCountsEqualAuditsOnAllTestdataImported(t *testing.T) {
	var lines []byte
	files := 0
	err := filepath.WalkDir(copyOfTestdata(t), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && entry.Name() != "trajectory" {
			return err
		}
		turns, _ := replay.Files([]string{path}, replay.Options{}) // Not every file is a log.
		files++
		for _, turn := range turns {
			for _, record := range turn.Log {
				if e := record.Event; e != nil {
					e.Session, e.Turn, e.Position = fmt.Sprint(files, "/", turn.Key.Session), fmt.Sprint(files, "/", turn.Key.Turn), 0
					lines = append(append(lines, must(events.Marshal(e))...), '\n')
				}
			}
		}
		return nil
	})
	all := filepath.Join(t.TempDir(), "all.jsonl")
	if err := errors.Join(err, os.WriteFile(all, lines, 0o600)); err != nil {
		t.Fatal(err)
	}
	want := audited(t, all)

	b := newTab(t)
	b.command("", "turnkeeper import "+all)
	b.open("/")
	b.await(counted, want)
	b.await(texts("#open"), "[]")

	var counts events.Counts
	if err := events.Unmarshal([]byte(b.command("", "turnkeeper turns --count --json")), &counts); err != nil {
		t.Fatal(err)
	}
	cli, metrics := tally{"turns": counts.Turns, "attention": counts.Faulty}, maps.Clone(want)
	at := proctest.At(t, b.service.NATSURL(), b.HTTPURL(), "")
	for fault, n := range counts.Faults {
		cli[string(fault)], metrics[string(fault)] = n, int(at.Metric(`turnkeeper_faulty_turns{fault="`+string(fault)+`"}`))
	}
	expect(t, "turns --count", cli, want)
	expect(t, "the metrics", metrics, want)
	expect(t, "open turns", []any{counts.Open, at.Metric("turnkeeper_open_turns")}, "[0 0]")
}
