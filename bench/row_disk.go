package main

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
)

const proseBytes, diskGoal = 800, 1500

// archiveWait lets an idle service move the last turns out of its hot log.
const archiveWait = 8 * time.Second

// diskRow stores everyday turns, in three requests each as a runtime would, and
// measures the whole data folder after a pause and a clean stop.
func (b *bench) diskRow(ctx context.Context) (lines []line, err error) {
	words, err := b.words()
	if err != nil {
		return nil, err
	}
	turns := b.count(60_000)
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		_, err := load(ctx, concurrency, t.overNATS, func(s sender, played *turn) error {
			for _, request := range everydayTurn(prose(words)) {
				if _, err := s.send(played, encode(events.Key{Session: played.id, Turn: uuid.NewSHA1(uuid.Nil, []byte(played.id)).String()}, request)); err != nil {
					return err
				}
			}
			return nil
		}, upTo(turns))
		if err == nil {
			err = t.confirmDelivered(ctx, time.Time{}, turns)
		}
		time.Sleep(archiveWait)
		t.stop()
		if err != nil {
			return err
		}
		used, err := diskUsed(t.dir)
		each := used / turns
		lines = []line{{
			work: fmt.Sprintf("disk for a 9-event turn with %d bytes of prose, index included, of %s", proseBytes, number(turns)),
			ours: number(each) + " bytes", goal: number(diskGoal) + " bytes or less", met: each <= diskGoal,
		}}
		return err
	})
	return lines, err
}

// everydayTurn is one tool call and an answer, as the requests that a runtime makes.
func everydayTurn(answer string) [][]events.Event {
	return [][]events.Event{{
		{Type: events.TurnStarted, Runtime: "support-bot"},
		{Type: events.AttemptStarted, Attempt: "a1", Model: "model-1"},
	}, {
		{Type: events.ResponseEnded, Attempt: "a1", Response: "r1", Stop: events.StopToolUse, Calls: new(1), Usage: usage},
		{Type: events.ToolStarted, Attempt: "a1", Call: "c1", Name: "search", Effect: events.EffectRead},
		{Type: events.ToolFinished, Attempt: "a1", Call: "c1", Status: events.StatusOK},
		{Type: events.ResponseEnded, Attempt: "a1", Response: "r2", Stop: events.StopStop, Text: answer, Usage: usage},
		{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusOK},
	}, {
		{Type: events.SendStarted, Send: "s1", Final: new(true), Text: answer},
		{Type: events.SendFinished, Send: "s1", Status: events.StatusDelivered, Receipt: fmt.Sprint(rand.Uint32())},
	}}
}

// encode returns events of one turn as a request.
func encode(key events.Key, list []events.Event) (body []byte) {
	for _, e := range list {
		e.Session, e.Turn = key.Session, key.Turn
		body, _ = events.Append(body, e) // They come from this program, and they encode.
		body = append(body, '\n')
	}
	return body
}

// words returns every word of the manual, as often as it occurs. Drawn at random,
// they repeat no sentence, so they compress about as well as English does.
func (b *bench) words() ([]string, error) {
	pages, _ := filepath.Glob(filepath.Join(b.repo, "docs", "*.md")) // The pattern is well formed.
	var words []string
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			return nil, err
		}
		words = append(words, regexp.MustCompile(`[A-Za-z]+[.,]?`).FindAllString(string(text), -1)...)
	}
	if len(words) == 0 {
		return nil, fmt.Errorf("%s has no docs; name the source with --repo", b.repo)
	}
	return words, nil
}

func prose(words []string) string {
	var text strings.Builder
	for text.Len() < proseBytes {
		text.WriteString(words[rand.IntN(len(words))] + " ")
	}
	return text.String()[:proseBytes]
}

// diskUsed counts blocks, as du does.
func diskUsed(dir string) (bytes int, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += 512 * int(info.Sys().(*syscall.Stat_t).Blocks)
		}
		return err
	})
	return bytes, err
}
