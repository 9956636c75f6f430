package projector_test

import (
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

func TestOnlyTheTokenIsSilent(t *testing.T) {
	for _, text := range []string{
		"NO_REPLY", " no_reply\n", "NO_REPLY NO_REPLY", "NO_REPLYNO_REPLY", "**NO_REPLY**.", `"No_Reply"`, "“NO_REPLY”", "`NO_REPLY`", "[[NO_REPLY]]",
		"<NO_REPLY>", "```` plain-text\nNO_REPLY\n````", "```\nNO_REPLY\n```", "```text\r\nNO_REPLY\r\n```", `{"action":"NO_REPLY"}`, "```json\n{ \"action\": \"NO_REPLY\" }\n```",
	} {
		if class, visible := projector.Classify(text, events.ExpectRequired); class != projector.Silent || visible != "" {
			t.Errorf("%q is class %d, showing %q", text, class, visible)
		}
	}
	if class, _ := projector.Classify(" \n\u00a0", events.ExpectRequired); class != projector.Empty {
		t.Errorf("white space is class %d", class)
	}
}

func TestATokenBesideTextIsRemoved(t *testing.T) {
	for text, want := range map[string]string{
		"NO_REPLY\nAll quiet":               "All quiet",
		"All quiet\r\n\r\n  NO_REPLY\n":     "All quiet",
		"All quiet. NO_REPLY":               "All quiet.",
		`It said "done." NO_REPLY`:          `It said "done."`,
		"完了。NO_REPLY":                       "完了。",
		"NO_REPLY\nAll quiet!\nNO_REPLY\n ": "All quiet!",
	} {
		if class, visible := projector.Classify(text, events.ExpectRequired); class != projector.Visible || visible != want {
			t.Errorf("%q is class %d, showing %q", text, class, visible)
		}
		if class, _ := projector.Classify(text, events.ExpectOptional); class != projector.Silent {
			t.Errorf("%q is class %d on an optional turn", text, class)
		}
	}
}

func TestAMentionOfTheTokenIsText(t *testing.T) {
	for _, text := range []string{
		"Answer with NO_REPLY", "NO_REPLY means silence.", "All quiet.\nno_reply", "Set it to Status.NO_REPLY", "One\nNO_REPLY\nTwo",
		`{"action":"NO_REPLY","why":"busy"}`, " padded ", "...", "_",
	} {
		if class, visible := projector.Classify(text, events.ExpectOptional); class != projector.Visible || visible != text {
			t.Errorf("%q is class %d, showing %q", text, class, visible)
		}
	}
}

func TestNormalizeCollapsesWhiteSpaceOnly(t *testing.T) {
	for text, want := range map[string]string{"A b": "A b", "A b ": "A b", " A\tb": "A b", "A \r\n b": "A b", " ": "", "": ""} {
		if got := projector.Normalize(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
