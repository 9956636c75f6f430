package web_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
)

// threeTurns are an hour apart: one delivered, one cancelled and one cut off.
func threeTurns(t *testing.T) *web.Files {
	return openFiles(t, replayed(
		turnOf(events.Key{Session: "a", Turn: "first"}, events.Event{Time: epoch, Runtime: "codex"}, reply("Done.")),
		turnOf(events.Key{Session: "a", Turn: "second"}, events.Event{Time: epoch.Add(time.Hour), Labels: map[string]string{"team": "ops"}},
			events.Event{Type: events.TurnCancelled}),
		turnOf(events.Key{Session: "b", Turn: "third"}, events.Event{Time: epoch.Add(2 * time.Hour), Runtime: "codex"},
			events.Event{Type: events.AttemptStarted, Attempt: "a1", Model: "small"}),
	))
}

func TestListFiltersByItsAddress(t *testing.T) {
	site := web.New(threeTurns(t))
	for query, want := range map[string]string{
		"":                           "[third second first]",
		"session=a":                  "[second first]",
		"runtime=codex":              "[third first]",
		"runtime=codex&session=a":    "[first]",
		"outcome=Cancelled":          "[second]",
		"delivery=delivered":         "[first]",
		"open=true":                  "[]",
		"unfinished=true":            "[third]",
		"search=OPS":                 "[second]",
		"search=first":               "[first]",
		"search=b&runtime=codex":     "[third]",
		"since=2027-01-04+10:00":     "[third second]",
		"until=2027-01-04":           "[]",
		"label=team%3Dops":           "[second]",
		"since=2027-01-04T10:00:00Z": "[third second]",
		"until=2027-01-04T10:00:00Z": "[first]",
		"finding=stalled":            "[]",
	} {
		expect(t, query, visit(site, "/?"+query).texts("#turns .turn"), want)
	}
}

func TestCountsAndChipsLinkToFilters(t *testing.T) {
	site := web.New(threeTurns(t))
	page := visit(site, "/?runtime=codex")
	expect(t, "counts", page.texts("#facets a"), "[delivered 1 unfinished 1 codex 2 small 1]")
	expect(t, "links", page.values("#facets a", "href"), "[/?outcome=delivered&runtime=codex /?runtime=codex&unfinished=true / ]")
	expect(t, "chips", visit(site, "/?label=a&label=b").values(".chips a", "href"), "[/?label=b /?label=a /]")
}

func TestEachBarListsItsOwnTurns(t *testing.T) {
	site := web.New(threeTurns(t))
	page := visit(site, "/")
	expect(t, "caption", page.texts("figcaption"), "[Turns per 2m, by outcome. A red line marks faults. peak 1]")
	var listed []string
	for _, bar := range page.values("#chart a", "href") {
		listed = append(listed, visit(site, bar).texts("#turns .turn")...)
	}
	expect(t, "turns behind the bars", listed, "[first second third]")
}

func TestAnEdgeBarListsOnlyWhatItCounts(t *testing.T) {
	var turns [][]events.Event
	for i := range 300 {
		turns = append(turns, turnOf(events.Key{Session: "s", Turn: fmt.Sprint(i)}, events.Event{Time: epoch.Add(time.Duration(i) * 10 * time.Second)}, reply("Done.")))
	}
	site := web.New(openFiles(t, replayed(turns...)))
	page := visit(site, "/?since=2027-01-04T09:00:45Z&until=2027-01-04T09:40:15Z")
	for i, bar := range page.values("#chart a", "href") {
		expect(t, bar, fmt.Sprint(len(visit(site, bar).all("#turns .turn")), " delivered"), page.values("#chart title", "data-says")[i])
	}
	expect(t, "the first bar", page.values("#chart title", "data-says")[0], "1 delivered")
}

func TestAnEmptiedLastPageSaysSo(t *testing.T) {
	site := web.New(threeTurns(t))
	older := visit(site, "/?limit=2").values("#pager a", "href")[0]
	page := visit(site, older+"&since=2027-01-04T10:00:00Z")
	expect(t, "page", slices.Concat(page.texts("h1"), page.texts("#turns p"), page.texts("#none")), "[2 turns There are no older turns.]")
}

func TestChartSpansATurnWithNoClock(t *testing.T) {
	page := visit(web.New(openFiles(t, replayed(
		turnOf(events.Key{Session: "a", Turn: "timeless"}, events.Event{}),
		turnOf(events.Key{Session: "b", Turn: "timed"}, events.Event{Time: epoch}),
	))), "/")
	expect(t, "bars", len(page.all("#chart a")), 2)
}

func TestOlderLinksReachEveryTurnOnce(t *testing.T) {
	turns := everyScenario()
	site := web.New(openFiles(t, turns))
	var listed []string
	for path := "/?limit=30"; path != ""; {
		page := visit(site, path)
		listed, path = append(listed, page.texts("#turns .turn")...), ""
		if i := slices.Index(page.values("#pager a", "rel"), "next"); i >= 0 {
			path = page.values("#pager a", "href")[i]
		}
	}
	expect(t, "turns listed", len(listed), len(turns))
	slices.Sort(listed)
	expect(t, "different turns", len(slices.Compact(listed)), len(turns))
}

func TestAFormLandsOnATidyAddress(t *testing.T) {
	site := web.New(threeTurns(t))
	next := visit(site, "/?search=+a+&outcome=&label=&since=2027-01-04T09:30&until=").Header().Get("Location")
	expect(t, "address", next, "/?search=a&since=2027-01-04T09%3A30")
	page := visit(site, next)
	expect(t, "turns", page.texts("#turns .turn"), "[second]")
	expect(t, "fields", page.values("form input", "value"), "[a 2027-01-04T09:30    ]")
}

func TestEmptyListsSayWhatToDo(t *testing.T) {
	expect(t, "no turns", visit(web.New(openFiles(t, nil)), "/").texts(".empty h1"), "[No turns yet]")
	expect(t, "no match", visit(web.New(threeTurns(t)), "/?session=z").texts(".empty h2"), "[No turn matches]")
}

func TestBadAddressesNameTheirFault(t *testing.T) {
	site := web.New(threeTurns(t))
	for path, want := range map[string]struct {
		status int
		says   string
	}{
		"/?outcome=fine":                      {400, "outcome"},
		"/?outcom=silent":                     {400, "not a parameter"},
		"/?since=yesterday":                   {400, "since"},
		"/?cursor=zz":                         {400, "cursor"},
		"/turn?session=a":                     {400, "both session and turn"},
		"/turn?session=a&turn=first&from=-1":  {400, "from"},
		"/turn?session=a&turn=first&whole=no": {400, "whole"},
		"/turn?session=a&turn=fourth":         {404, "fourth"},
		"/elsewhere":                          {404, "/elsewhere"},
	} {
		page := visit(site, path)
		if said := fmt.Sprint(page.texts(".empty p")); page.Code != want.status || !strings.Contains(said, want.says) {
			t.Errorf("%s: got %d %s, want %v", path, page.Code, said, want)
		}
	}
}

// growing is a source whose log has an end that the test moves.
type growing struct {
	*web.Files
	end string
}

func (g *growing) Stream(context.Context, events.StreamQuery) (events.StreamPage, error) {
	return events.StreamPage{Next: g.end}, nil
}

func TestListIsDrawnTwiceForEachEndOfTheLog(t *testing.T) {
	source := &growing{Files: threeTurns(t)}
	site := web.New(source)
	synctest.Test(t, func(t *testing.T) { // Time passing would draw it too.
		var version string
		var statuses []int
		for _, source.end = range []string{"1", "1", "1", "1", "2", "3", "3", "3"} {
			page := visit(site, "/", version)
			statuses = append(statuses, page.Code)
			if page.Code == http.StatusOK {
				version = page.values("main", "data-version")[0]
			}
		}
		expect(t, "statuses", statuses, "[200 200 304 304 200 200 200 304]")
	})
}

func TestFilesAreNotLive(t *testing.T) {
	expect(t, "version", visit(web.New(threeTurns(t)), "/").values("main", "data-version"), "[]")
}

func TestTwoFilesMayNameATurnAlike(t *testing.T) {
	key := events.Key{Session: "s", Turn: "t"}
	site := web.New(openFiles(t, append(
		replayed(turnOf(key, events.Event{}, reply("One."))), replayed(turnOf(key, events.Event{}, reply("Two.")))...)))
	var replies []string
	for _, path := range visit(site, "/").values("#turns .turn", "href") {
		replies = append(replies, visit(site, path).texts(".bubble p")...)
	}
	expect(t, "replies", replies, "[Two. One.]")
}

func TestClosedFilesLeaveNothingOnDisk(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	files := must(web.OpenFiles(t.Context(), nil))
	expect(t, "folders while open", len(must(os.ReadDir(dir))), 1)
	expect(t, "close", files.Close(), nil)
	expect(t, "folders afterwards", len(must(os.ReadDir(dir))), 0)
}

func TestPagesUseOnlyTheirOwnAssets(t *testing.T) {
	site := web.New(threeTurns(t))
	page := visit(site, "/")
	if policy := page.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is lax: %q", policy)
	}
	expect(t, "caching", page.Header().Get("Cache-Control"), "no-store")
	for _, path := range append(page.values("link", "href"), page.values("script", "src")...) {
		if status := visit(site, path).Code; !strings.HasPrefix(path, "/assets/") || status != http.StatusOK {
			t.Errorf("%s: status %d", path, status)
		}
	}
}
