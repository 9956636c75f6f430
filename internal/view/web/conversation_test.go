package web_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
)

// chat has turns 0 to n-1 of one session, some at the same moment and some days
// apart, and a turn of another session among them.
func chat(t *testing.T, n int) *web.Files {
	turns := [][]events.Event{turnOf(events.Key{Session: "other", Turn: "x"}, events.Event{Time: epoch.Add(time.Second)}, reply("Elsewhere."))}
	at := epoch
	for i := range n {
		at = at.Add([]time.Duration{0, time.Second, 0, time.Hour, 1000 * time.Hour}[i%5])
		turns = append(turns, turnOf(events.Key{Session: "s", Turn: fmt.Sprint(i)}, events.Event{Time: at}, reply(fmt.Sprint("Answer ", i))))
	}
	return openFiles(t, replayed(turns...))
}

func TestAConversationHasEveryReplyInOrder(t *testing.T) {
	const n = 45
	site := web.New(chat(t, n))
	var got, want []string
	for path := []string{"/conversation?session=s"}; len(path) > 0; {
		page := visit(site, path[0])
		expect(t, "heading", page.texts("h1"), "[A conversation of 45 turns]")
		got, path = append(page.texts(".bubble p"), got...), page.values("#earlier", "href")
	}
	for i := range n {
		want = append(want, fmt.Sprint("Answer ", i))
	}
	expect(t, "replies", got, want)
}

func TestEachTurnLinksToItsNeighbours(t *testing.T) {
	const n = 45
	site := web.New(chat(t, n))
	address := func(i int) []string {
		if i < 0 || i == n {
			return nil
		}
		return []string{web.TurnURL(events.Key{Session: "s", Turn: fmt.Sprint(i)})}
	}
	for i := range n {
		page := visit(site, address(i)[0])
		expect(t, fmt.Sprint("before ", i), page.values("#previous", "href"), address(i-1))
		expect(t, fmt.Sprint("after ", i), page.values("#next", "href"), address(i+1))
	}
}

func TestADownloadedLogReplaysToTheSameVerdict(t *testing.T) {
	site := web.New(openFiles(t, everyScenario()))
	page := visit(site, scenario("runtime-finalizes-anyway"))
	for link, private := range map[string]bool{"#plain-log": true, "#redacted-log": false} {
		file := visit(site, page.values(link, "href")[0])
		turn := replayedText(t, file.Body.String())[0]
		expect(t, link+" faults", turn.View().Faults, "[duplicate_reply]")
		expect(t, link+" drift", turn.Exported && turn.Drift() == nil, true)
		for _, secret := range []string{"42 rows", "chat-1", "runtime-finalizes-anyway"} {
			expect(t, link+" holds "+secret, strings.Contains(file.Body.String(), secret), private)
		}
		name := strings.Split(file.Header().Get("Content-Disposition"), `"`)[1]
		expect(t, link+" is named in the command", slices.Contains(page.texts("#offer pre"), "turnkeeper replay "+name), private)
	}
}
