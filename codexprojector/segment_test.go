package codexprojector

import (
	"strings"
	"testing"
)

func TestATurnIsCutIntoResponses(t *testing.T) {
	progress := sent("p", progressArgs)
	const told = "[ +p p:delivered tool_use/1 ] "
	for _, c := range []struct {
		name  string
		lines []string
		want  string
	}{
		{
			"work before the progress", []string{shell("a"), usage, progress, usage, usage, finished},
			"[ +a a:ok tool_use/1 ] " + told + "[ stop ] end:ok",
		},
		{
			"work beside the progress", []string{progress, shell("b"), usage, usage, finished},
			"[ +p p:delivered +b b:ok tool_use/2 ] [ stop ] end:ok",
		},
		{
			"an empty segment hides a call", []string{progress, usage, said("Hm.", "commentary"), usage, usage, finished},
			told + "[ +unseen-1 unseen-1:ok tool_use/1 ] [ stop ] end:ok",
		},
		{
			"with raw events it hides none", []string{rawPrompt, progress, usage, said("Hm.", "commentary"), usage, usage, finished},
			told + "[ stop ] [ stop ] end:ok",
		},
		{
			"nor does one that was cut", []string{progress, usage, usage, streamError, usage, finished},
			told + "[ error ] [ stop ] end:ok",
		},
		{
			"rate limits stand in for usage", []string{progress, limits, limits, finished},
			told + "[ stop ] end:ok",
		},
		{
			"but not once usage has come", []string{progress, usage, limits, usage, limits, finished},
			told + "[ stop ] end:ok",
		},
		{
			"nor while another turn runs", []string{strings.ReplaceAll(began, `"s"`, `"other"`), progress, limits, limits, finished},
			"[ +p p:delivered +unseen-1 unseen-1:ok stop/2 ] end:ok",
		},
		{
			"the last response may hold a hosted call", []string{completed("webSearch", "w", ""), said("Found.", ""), usage, finished},
			`[ +w w:ok stop/1"Found." ] end:ok`,
		},
		{
			"answer text is joined", []string{said("a", "partial_answer"), said("b", "commentary"), said("c", "final_answer"), usage, finished},
			`[ stop"a\n\nc" ] end:ok`,
		},
		{
			"an unknown item is work", []string{progress, usage, completed("teleport", "x", `,"status":{"new":1}`), usage, usage, finished},
			told + "[ +x x:ok tool_use/1 ] [ stop ] end:ok",
		},
		{
			"a plan is housekeeping", []string{note("turn/plan/updated", `"plan":[]`), completed("sleep", "z", ""), usage},
			"[ +call-1(housekeeping) call-1:ok +z(housekeeping) z:ok tool_use/2 ]",
		},
		{
			"a plan's raw call is the same call",
			[]string{rawFunction("c", "update_plan", "{}"), note("turn/plan/updated", `"plan":[]`), output("c", "Plan updated"), usage},
			"[ +c(housekeeping) c:ok tool_use/1 ]",
		},
		{
			"a background command ends inside the next response", []string{started("commandExecution", "a", ""), usage, shell("a"), progress, usage},
			"[ +a a:background tool_use/1 ] [ a:ok +p p:delivered tool_use/1 ]",
		},
		{
			"and cannot displace the closing text", []string{started("commandExecution", "a", ""), usage, said("Bye.", ""), usage, shell("a"), finished},
			`[ +a a:background tool_use/1 ] [ stop"Bye." ] a:ok end:ok`,
		},
		{
			"nor fall behind an interrupt", []string{started("commandExecution", "a", ""), usage, usage, shell("a"), interrupted},
			"[ +a a:background tool_use/1 ] [ error ] a:ok turn.cancelled end:aborted",
		},
		{
			"yet is news to a response that does follow", []string{rawPrompt, started("commandExecution", "a", ""), usage, usage, shell("a"), usage, finished},
			"[ +a a:background tool_use/1 ] [ a:ok stop ] end:ok",
		},
		{
			"only Codex's heading says that a process runs",
			[]string{
				rawFunction("a", "exec_command", "{}"), rawFunction("b", "exec_command", "{}"),
				output("a", "Process running with session ID 7\nOutput:\n"), output("b", "Process exited\nOutput:\nProcess running with session ID 7"),
			},
			"[ +a +b a:background b:ok",
		},
		{
			"late items are reported and late boundaries are not", []string{usage, finished, shell("a"), usage},
			"[ stop ] end:ok +a a:ok",
		},
		{
			"a compaction is a wait without boundaries",
			[]string{progress, usage, started("contextCompaction", "k", ""), usage, usage, completed("contextCompaction", "k", ""), usage, finished},
			told + "+k k:done [ stop ] end:ok",
		},
		{
			"an approval is a wait",
			[]string{
				started("fileChange", "a", ""), asRequest("4", note("item/fileChange/requestApproval", `"itemId":"a"`)),
				`{"id":4,"result":{"decision":"decline"}}`, note("serverRequest/resolved", `"requestId":4`), completed("fileChange", "a", `,"status":"declined"`),
			},
			"[ +a +approval-1 approval-1:done a:declined",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			mustSketch(t, feed(t, NewWire(Options{}), append([]string{began}, c.lines...)...), c.want)
		})
	}
}

func TestCodeCells(t *testing.T) {
	const done, live = "Script completed\nOutput:\n", "Script running with cell ID 3\nOutput:\n"
	progress := sent("exec-p", progressArgs)
	const told = "[ +exec-p exec-p:delivered "
	for _, c := range []struct {
		name  string
		lines []string
		want  string
	}{
		{"a cell that only sends is only a send", []string{rawCell("c"), progress, output("c", done), usage}, told + "tool_use/1 ]"},
		{
			"a cell with no calls is work", []string{rawCell("c"), rawCell("d"), progress, output("c", done), output("d", done), usage},
			told + "+unseen-1 unseen-1:ok tool_use/2 ]",
		},
		{
			"a cell that fails after a send is work", []string{rawCell("c"), progress, output("c", "Script failed\nOutput:\n"), usage},
			told + "+c c:error tool_use/2 ]",
		},
		{"so is one that prints", []string{rawCell("c"), progress, output("c", done+"disk full"), usage}, told + "+c c:ok tool_use/2 ]"},
		{"but not the send's own result", []string{rawCell("c"), progress, output("c", done+`{"ok":true}`), usage}, told + "tool_use/1 ]"},
		{
			"a cell that only plans is housekeeping", []string{rawCell("c"), note("turn/plan/updated", `"plan":[]`), output("c", done), usage},
			"[ +call-1(housekeeping) call-1:ok tool_use/1 ]",
		},
		{
			"a live cell stays open", []string{rawCell("c"), progress, output("c", live), usage, usage, finished},
			told + "+c tool_use/2 ] [ stop ] end:ok",
		},
		{
			"until a wait sees it end",
			[]string{
				rawCell("c"), output("c", live), usage,
				rawFunction("v", "wait", `{"cell_id":"3"}`), output("v", live), usage,
				rawFunction("w", "wait", `{"cell_id":"3"}`), output("w", done), usage,
			},
			"[ +c tool_use/1 ] [ +v v:ok tool_use/1 ] [ +w c:ok w:ok tool_use/1 ]",
		},
		{"a send in the last response shows one", []string{progress, usage, finished}, told + "+unseen-1 unseen-1:ok stop/2 ] end:ok"},
	} {
		t.Run(c.name, func(t *testing.T) {
			mustSketch(t, feed(t, NewWire(Options{}), append([]string{began}, c.lines...)...), c.want)
		})
	}
}

func TestOnlyAResponseThatMayBeTheLastIsHeld(t *testing.T) {
	w := NewWire(Options{})
	mustSketch(t, feed(t, w, began, sent("f", finalArgs), usage), "[ +f f:delivered tool_use/1 ]")
	mustSketch(t, feed(t, w, said("Bye.", ""), usage), "[")
	mustSketch(t, w.Flush(), `stop"Bye." ]`)
}
