package logfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// readAs returns the records of a file as text, and its error.
func readAs(t *testing.T, name string, content []byte, o Options) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	var text []byte
	for r, err := range Read(path, o) {
		if err != nil {
			return string(text), err
		}
		text = must(r.AppendJSON(text))
	}
	return string(text), nil
}

func compress(data []byte, open func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	w := open(&out)
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	return compress(data, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func TestEveryFormatReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, sample := range []string{
		"scenarios/progress-then-empty.jsonl", "codex-rollouts/progress-then-empty.jsonl", "codex-traces/progress-then-empty.jsonl",
		"agent-sdk/progress-then-empty.jsonl", "agent-sdk/progress-then-empty--stream.jsonl", "openclaw/progress-then-empty/transcript.jsonl",
	} {
		plain := must(os.ReadFile(filepath.Join("..", "..", "testdata", sample)))
		want := must(readAs(t, "a.jsonl", plain, Options{}))
		for how, saved := range map[string][]byte{
			"gzip":             gzipped(plain),
			"zstd":             compress(plain, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
			"CR":               bytes.ReplaceAll(plain, []byte("\n"), []byte("\r")),
			"CRLF":             bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n")),
			"UTF-16, no mark":  must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes(plain)),
			"UTF-16 in gzip":   gzipped(must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(plain))),
			"zeros at the end": append(bytes.Clone(plain), make([]byte, 100)...),
		} {
			if got, err := readAs(t, "a.jsonl", saved, Options{}); err != nil || got != want || want == "" {
				t.Errorf("%s, %s: %d bytes of records for %d, and %v", sample, how, len(got), len(want), err)
			}
		}
		cut := gzipped(plain)
		if _, err := readAs(t, "a.gz", cut[:len(cut)/2], Options{}); err == nil || errors.Is(err, ErrNotALog) {
			t.Errorf("%s, compressed and cut: %v", sample, err)
		}
	}
}

func TestALargeFileThatIsNoLogIsLeftUnread(t *testing.T) {
	filler := strings.Repeat("x", 4*headBytes)
	for name, content := range map[string]string{"a.json": `{"data":"` + filler + `"}`, "b.json": `[{"data":"` + filler + `"}]`, "c.bin": filler} {
		read := 0
		_, err := readAs(t, name, []byte(content), Options{Progress: func(n int) { read += n }})
		if !errors.Is(err, ErrNotALog) || read > 2*headBytes {
			t.Errorf("%s: %v after %d bytes", name, err, read)
		}
	}
	long := `{"type":"user","sessionId":"s","message":{"role":"user","content":"` + filler + `"}}` + "\n"
	if got, err := readAs(t, "d.jsonl", []byte(long), Options{}); got == "" || err != nil {
		t.Errorf("a log with a long first line: %v", err)
	}
}

func TestWhatLooksLikeALogIsNeverPassedOver(t *testing.T) {
	const response = `{"type":"response_item","payload":{"type":"message","role":"assistant","content":[]}}` + "\n"
	for name, content := range map[string]string{
		"headless.txt":     response,
		"broken.jsonl":     "oops\n",
		"archive.jsonl.xz": "\xfd7zXZ\x00" + strings.Repeat("x", 2*headBytes),
	} {
		if _, err := readAs(t, name, []byte(content), Options{}); err == nil || errors.Is(err, ErrNotALog) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := readAs(t, "a.jsonl", []byte(`{"type":"session_meta","payload":{"id":"s"}}`+"\n"+response), Options{}); !errors.Is(err, source.ErrNoTurn) {
		t.Errorf("a response with no turn: %v", err)
	}
}

func TestFindEntersEachFolderOnce(t *testing.T) {
	root, other := t.TempDir(), t.TempDir()
	must(0, os.WriteFile(filepath.Join(other, "a.jsonl"), nil, 0o600))
	if errors.Join(os.Symlink(root, filepath.Join(root, "loop")), os.Symlink(other, filepath.Join(root, "moved"))) != nil {
		t.Skip("no links here")
	}
	if files, unreadable := Find([]string{root, other}); len(files) != 1 || len(unreadable) > 0 {
		t.Errorf("got %v, %v", files, unreadable)
	}
}
