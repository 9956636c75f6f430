package demo

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestEachIncidentHappensOnlyWithoutTheDecisions(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	played, err := Play(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, in := range played {
		for _, take := range []Take{in.Without, in.With} {
			got = append(got, fmt.Sprint(len(take.Posts), take.ModelCalls, take.Turn.Findings, " ", codes(&take.Turn)))
		}
	}
	const want = `2 4 [duplicate_reply needless_attempt] close:delivered/progress_last cancel:turn_closed suppress:already_delivered
1 3 [] close:delivered/progress_last
1 1 [early_release] continue:ended_early
2 3 [] release:final close:delivered/final`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("posts, model calls, findings and decisions:\n%s\nwant:\n%s", got, want)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}

	for _, full := range []bool{false, true} {
		var out strings.Builder
		if err := Print(&out, played, full); err != nil {
			t.Fatal(err)
		}
		for _, part := range []string{"2 posts, 4 model calls", "1 post, 3 model calls", "release:final", "The report has 42 rows."} {
			if !strings.Contains(out.String(), part) {
				t.Errorf("%q is not in:\n%s", part, &out)
			}
		}
	}
}
