package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
	"github.com/turnkeeper/turnkeeper/internal/view/web"
)

const (
	// A channel gets burst alerts at once, and one more each calmEvery. Any more are a storm.
	burst     = 5
	calmEvery = time.Minute
	// A storm is summed up after firstPeriod, and then ever less often.
	firstPeriod = 30 * time.Second
	maxPeriod   = 5 * time.Minute
	// A summary names at most maxKinds kinds of alert, and tells apart maxChats chats.
	maxKinds = 5
	maxChats = 1000
	// maxMessageBytes is within Discord's limit of 2,000 characters.
	maxMessageBytes = 2000

	attentionPath = "/?attention=true"
)

// A channel is read by people, so it gets words, and a storm as a summary.
//
// The alert that begins a storm is posted before the log's cursor passes it, and
// links to the list of all that need attention. So a crash can lose a summary's
// counts, but not the news.
type channel struct {
	poster *poster
	dialect
	page func() string

	alerts chan alert
	stop   context.CancelFunc
	done   chan struct{}

	// The rest belongs to run. period is 0, and due nil, unless there is a storm.
	allowance *rate.Limiter
	period    time.Duration
	due       <-chan time.Time
	held      summary
}

type alert struct {
	ctx      context.Context
	decision *events.Decision
	result   chan error
}

// summary counts the alerts that have been held back.
type summary struct {
	alerts int
	kinds  map[string]int
	chats  map[string]bool
	last   *events.Decision
}

func openChannel(p *poster, d dialect, page func() string) *channel {
	ctx, stop := context.WithCancel(context.Background())
	c := &channel{
		poster: p, dialect: d, page: page, alerts: make(chan alert), stop: stop, done: make(chan struct{}),
		allowance: rate.NewLimiter(rate.Every(calmEvery), burst),
	}
	go c.run(ctx)
	return c
}

// tell returns once an alert is posted, or counted for the next summary. It waits
// while a summary cannot be posted, so that the log keeps the alerts meanwhile.
func (c *channel) tell(ctx context.Context, d *events.Decision) error {
	a := alert{ctx, d, make(chan error, 1)}
	select {
	case c.alerts <- a:
		return <-a.result
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *channel) close(ctx context.Context) {
	c.stop()
	<-c.done
	c.sumUp(ctx)
}

func (c *channel) run(ctx context.Context) {
	defer close(c.done)
	for {
		select {
		case a := <-c.alerts:
			a.result <- c.take(a.ctx, a.decision)
		case <-c.due:
			stormy := c.held.alerts > 0
			c.sumUp(ctx)
			c.setStorm(stormy)
		case <-ctx.Done():
			return
		}
	}
}

func (c *channel) setStorm(stormy bool) {
	if !stormy {
		c.period, c.due = 0, nil
		return
	}
	c.period = min(max(firstPeriod, 2*c.period), maxPeriod)
	c.due = time.After(c.period)
}

func (c *channel) take(ctx context.Context, d *events.Decision) error {
	if c.period > 0 {
		c.held.add(d)
		return nil
	}
	stormy, tail := !c.allowance.Allow(), ""
	if stormy {
		tail = "\nAlerts are coming fast, so the next ones will be summed up." + c.linkTo("See them all", attentionPath)
	}
	if err := c.say(ctx, d.ID, c.describe(d, headline(d), tail)); err != nil {
		return err
	}
	c.setStorm(stormy)
	return nil
}

func (s *summary) add(d *events.Decision) {
	if s.alerts == 0 {
		s.kinds, s.chats = map[string]int{}, map[string]bool{}
	}
	s.alerts++
	s.kinds[d.Code()]++
	s.last = d
	if len(s.chats) < maxChats {
		s.chats[d.Session] = true
	}
}

// sumUp posts what is held. If that fails, the counts stay for the next summary.
func (c *channel) sumUp(ctx context.Context) {
	s := &c.held
	if s.alerts == 0 {
		return
	}
	codes := slices.SortedFunc(maps.Keys(s.kinds), func(a, b string) int { return cmp.Or(s.kinds[b]-s.kinds[a], cmp.Compare(a, b)) })
	var kinds []string
	for _, code := range codes[:min(len(codes), maxKinds)] {
		kinds = append(kinds, fmt.Sprint(s.kinds[code], " × ", c.code(code)))
	}
	if len(codes) > maxKinds {
		kinds = append(kinds, "and others")
	}
	chats := terminal.Count(len(s.chats), "chat")
	if len(s.chats) == maxChats {
		chats = "at least " + chats
	}
	head := fmt.Sprintf("%s in %s: %s.%s\nThe latest:",
		terminal.Count(s.alerts, "more alert"), chats, strings.Join(kinds, ", "), c.linkTo("See them all", attentionPath))
	if err := c.say(ctx, s.last.ID, c.describe(s.last, head, "")); err != nil {
		c.poster.log.Warn("a summary of alerts is not posted", zap.Int("alerts", s.alerts), zap.Error(err))
		return
	}
	c.held = summary{}
}

func headline(d *events.Decision) string {
	switch {
	case d.Outcome == events.OutcomeUnanswered:
		return "A turn ended with no answer."
	case d.Outcome == events.OutcomeUnknown:
		return "A reply may not have arrived."
	case d.Reason == events.ReasonNotice:
		return "A user gets only apologies."
	default:
		return "A turn needs attention."
	}
}

// describe words one decision between two texts that are marked up already.
func (c *channel) describe(d *events.Decision, head, tail string) string {
	const maxExplanation = 400
	text := fmt.Sprintf("Turnkeeper: %s %s\nChat %s, turn %s.",
		head, c.plain.Replace(events.Clip(terminal.Safe(d.Explanation), maxExplanation)), c.code(d.Session), c.code(d.Turn))
	link := c.linkTo("Open the turn", web.TurnURL(d.Key()))
	if len(text)+len(link)+len(tail) > maxMessageBytes { // Long ids can make too long an address.
		link = c.linkTo("Open the list", "/")
	}
	return text + link + tail
}

func (c *channel) linkTo(label, path string) string {
	page := strings.TrimSuffix(c.page(), "/")
	if page == "" {
		return ""
	}
	return " " + c.link(label, page+path)
}

// say never gives an alert up. If its text is rejected it posts one that has
// nothing to object to, and if that is too, the webhook itself is at fault.
func (c *channel) say(ctx context.Context, id, text string) error {
	post := func(text string) error {
		body, err := events.Marshal(c.body(text))
		if err != nil {
			return err
		}
		return c.poster.post(ctx, id, body)
	}
	err := post(text)
	if errors.Is(err, errRejected) {
		err = post("Turnkeeper: A turn needs attention, and this channel rejected the details. Run: turnkeeper turns --attention")
	}
	return err
}
