//go:build unix

package conformance

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

const (
	session  = "chat-1"
	turnID   = "m1"
	turnPath = "/v1/sessions/" + session + "/turns/" + turnID
	// afterglow is how long a finished case is watched for a late post.
	afterglow = 300 * time.Millisecond
)

var (
	patience = flag.Duration("patience", time.Minute, "how long a case waits for each expectation")
	goWorker = flag.Bool("go-worker", false, "be the Go client's worker")
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // Cases mostly wait. The command line overrides this.
	flag.Parse()
	if *goWorker {
		serveCommands(os.Stdin, os.Stdout)
		return
	}
	m.Run()
	for len(idleWorkers) > 0 {
		(<-idleWorkers).kill()
	}
}

func TestConformance(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			p := startPlay(t, &c)
			for _, s := range c.Steps {
				p.take(&s)
			}
			p.finish(c.Expect)
		})
	}
}

// play is one case under way.
type play struct {
	t       *testing.T
	bot     botConfig
	service *proctest.Process
	world   *world
	workers map[string]*worker
}

func startPlay(t *testing.T, c *testCase) *play {
	p := &play{t: t, bot: defaultBot, workers: map[string]*worker{}}
	if c.Bot != nil {
		decodeStrictly(t, "bot", c.Bot, &p.bot)
	}
	p.service = proctest.Serve(t, serveFlags(t, c)...)
	p.world = startWorld(t, c, p.bot.Limit)
	t.Cleanup(func() {
		for _, w := range p.workers {
			w.kill()
		}
		if t.Failed() {
			log, _ := p.get(turnPath + "/log")
			p.world.mu.Lock()
			defer p.world.mu.Unlock()
			t.Logf("%s\n\nwhat happened:\n%s\n\nthe turn's log:\n%s", c.Why, strings.Join(p.world.trace, "\n"), log)
		}
	})
	return p
}

func serveFlags(t *testing.T, c *testCase) (flags []string) {
	if c.WorkerTimeout != "" {
		flags = append(flags, "--worker-timeout", c.WorkerTimeout)
	}
	if c.Policy == nil {
		return flags
	}
	for key, value := range c.Policy {
		if number, ok := value.(float64); ok {
			c.Policy[key] = int(number)
		}
	}
	path := filepath.Join(t.TempDir(), "policy.toml")
	policy, err := toml.Marshal(c.Policy)
	err = errors.Join(err, os.WriteFile(path, policy, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return append(flags, "--policy", path)
}

func (p *play) take(s *step) {
	if s.Until != nil {
		p.await(func() error { return p.check(s.Until) })
		return
	}
	name := cmp.Or(s.Worker, "a")
	p.world.mu.Lock()
	p.world.note("step: %s %s", s.Do, s.Worker)
	p.world.mu.Unlock()
	switch s.Do {
	case "message", "steer", "stop":
		p.worker(name).tell(p.t, object{
			"do": s.Do, "session": session, "id": cmp.Or(s.ID, turnID), "text": cmp.Or(s.Text, "Please help."), "optional": s.Optional,
		})
	case "start":
		p.worker(name)
	case "kill":
		p.worker(name).kill()
		delete(p.workers, name)
	case "pause":
		p.must(p.worker(name).cmd.Process.Signal(syscall.SIGSTOP))
	case "resume":
		p.must(p.worker(name).cmd.Process.Signal(syscall.SIGCONT))
	case "kill_service":
		p.service.Kill()
	case "start_service":
		p.service.Restart()
	case "pause_service":
		p.service.Signal(syscall.SIGSTOP)
	case "resume_service":
		p.service.Signal(syscall.SIGCONT)
	case "release":
		p.world.release()
	case "wait":
		time.Sleep(time.Duration(s.MS) * time.Millisecond)
	case "events":
		p.submit(s.Events)
	default:
		p.t.Fatalf("unknown step %q", s.Do)
	}
}

func (p *play) worker(name string) *worker {
	if p.workers[name] == nil {
		const loading = 2 * time.Minute
		p.workers[name] = takeWorker(p.t, name, p.world)
		p.workers[name].ask(p.t, object{
			"do": "open", "http": p.service.HTTPURL(), "nats": p.service.NATSURL(), "world": p.world.url, "bot": p.bot,
		}, loading)
	}
	return p.workers[name]
}

func (p *play) submit(list []map[string]any) {
	var o observation
	p.must(p.readTurn(&o))
	for _, e := range list {
		e["session"], e["turn"] = session, turnID
		if e["attempt"] == "$attempt" {
			e["attempt"] = o.turn.Attempts[len(o.turn.Attempts)-1].ID
		}
	}
	body, err := json.Marshal(list)
	p.must(err)
	if status, answer := p.service.Post("/v1/events", string(body)); status != http.StatusOK {
		p.t.Fatalf("submit %s: %s", body, answer)
	}
}

func (p *play) finish(expect expectation) {
	expect.Findings = cmp.Or(expect.Findings, &[]string{})
	p.await(func() error { return errors.Join(p.check(&expect), p.nothingPending()) })
	time.Sleep(afterglow)
	for name, w := range p.workers {
		w.ask(p.t, object{"do": "close"}, *patience)
		delete(p.workers, name)
		idleWorkers <- w
	}
	p.must(p.check(&expect))
}

func (p *play) check(expect *expectation) error {
	o, breaches := p.world.observe()
	if len(breaches) > 0 {
		p.t.Fatal(strings.Join(breaches, "\n"))
	}
	if expect.needsService() {
		if err := p.readTurn(&o); err != nil {
			return err
		}
	}
	return expect.check(&o)
}

func (p *play) readTurn(o *observation) error {
	turn, err := p.get(turnPath)
	if err != nil {
		return err
	}
	p.must(events.Unmarshal(turn, &o.turn))
	log, err := p.get(turnPath + "/log")
	for line := range bytes.Lines(log) {
		var record struct{ Type string }
		p.must(json.Unmarshal(line, &record))
		o.logged = append(o.logged, record.Type)
	}
	return err
}

func (p *play) nothingPending() error {
	body, err := p.get("/v1/decisions?pending=true")
	if err != nil {
		return err
	}
	var page events.DecisionsPage
	p.must(events.Unmarshal(body, &page))
	// A dead worker cannot end its attempt, so that cancel lapses.
	owed := func(d events.Decision) bool { return d.Pending && d.Code() != "cancel:worker_lost" }
	if i := slices.IndexFunc(page.Decisions, owed); i >= 0 {
		return fmt.Errorf("%s is still pending", page.Decisions[i].Code())
	}
	return nil
}

// get returns an error where servertest would fail the test: the service may be down.
func (p *play) get(path string) ([]byte, error) {
	resp, err := (&http.Client{Timeout: 10 * time.Second}).Get(p.service.HTTPURL() + path)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", path, body)
	}
	return body, err
}

func (p *play) await(check func() error) {
	deadline := time.Now().Add(*patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			p.t.Fatalf("after %v:\n%v", *patience, err)
		}
		time.Sleep(40 * time.Millisecond)
	}
}

func (p *play) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}
