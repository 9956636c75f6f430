//go:build unix

package main

import (
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

func TestWebShowsFilesUntilInterrupted(t *testing.T) {
	for _, c := range []struct {
		command, path, shows string
		exit                 int
	}{
		{"replay", "scenarios/work-beside-progress.jsonl", "the log shows no answer from a finalizer", 0},
		{"audit", "openclaw", "duplicate_reply", exitFound},
	} {
		t.Run(c.command, func(t *testing.T) {
			binary, temp := proctest.Binary(t), t.TempDir()
			child := proctest.Run(t, []string{"TMPDIR=" + temp}, binary, c.command, "--web", "../../testdata/"+c.path)
			var address string
			proctest.Eventually(t, func() error {
				found := regexp.MustCompile(`(http://127\.0\.0\.1:\S+)\n`).FindStringSubmatch(child.Output())
				if found == nil {
					return errors.New("no address in: " + child.Output())
				}
				address = found[1]
				return nil
			})

			if status, page := getAs(t, address, "localhost"); status != http.StatusOK || !strings.Contains(page, c.shows) {
				t.Errorf("status %d, and the page lacks %q:\n%s", status, c.shows, page)
			}
			if status, _ := getAs(t, address, "elsewhere.example"); status != http.StatusForbidden {
				t.Errorf("a foreign Host gets status %d", status)
			}

			child.Signal(os.Interrupt)
			if code := child.Wait(); code != c.exit {
				t.Errorf("exit code %d, want %d", code, c.exit)
			}
			if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
				t.Errorf("left behind: %v, %v", left, err)
			}
		})
	}
}

// getAs gets an address under another Host header.
func getAs(t *testing.T, address, host string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}
