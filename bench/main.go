// Bench runs Turnkeeper and Restate side by side on the same work, and prints
// each figure with its ratio and its goal. It needs Linux, Node 24, micromamba,
// jq, unshare and ip, and about 10 GB of free disk.
//
//	go -C bench run .
//	go -C bench run . --rows http,nats --scale 0.1
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// rowLimit bounds each row, so that a hung server cannot hang the run.
const rowLimit = 8 * time.Minute

// row is one piece of work, which yields one or more lines of the table.
type row struct {
	name    string
	measure func(*bench, context.Context) ([]line, error)
	// prepare, if set, fetches or builds what the row needs, while there is a network.
	prepare func(*bench, context.Context) error
}

var rows = []row{
	{"http", (*bench).httpRow, (*bench).installRestate},
	{"nethttp", (*bench).netHTTPRow, (*bench).installRestate},
	{"nats", (*bench).natsRow, (*bench).installRestate},
	{"client", (*bench).clientRow, (*bench).installRestate},
	{"whole", (*bench).wholeRow, (*bench).installRestate},
	{"latency", (*bench).latencyRow, (*bench).installRestate},
	{"paced", (*bench).pacedRow, (*bench).installRestate},
	{"memory", (*bench).memoryRow, (*bench).installRestate},
	{"replay", (*bench).replayRow, nil},
	{"audit", (*bench).auditRow, nil},
	{"open", (*bench).openRow, nil},
	{"stored", (*bench).storedRow, nil},
	{"queries", (*bench).queriesRow, nil},
	{"crowd", (*bench).crowdRow, nil},
	{"disk", (*bench).diskRow, nil},
	{"long", (*bench).longRow, nil},
	{"transfer", (*bench).transferRow, nil},
	{"replicas", (*bench).replicasRow, (*bench).buildNATS},
	{"codex", (*bench).codexRow, (*bench).buildProxyBenchmark},
	{"send", (*bench).sendRow, nil},
	{"typescript", (*bench).typeScriptRow, (*bench).installTypeScriptClient},
	{"python", (*bench).pythonRow, (*bench).installPython},
}

// bench holds the settings, and what more than one row uses.
type bench struct {
	scale float64
	// dir holds the programs, and a folder for each server and input.
	dir     string
	restate string
	python  string
	repo    string

	runs      map[runKey]throughput
	fullStore string
	eventFile string
}

func main() {
	log.SetFlags(0)
	var (
		b        = bench{runs: map[runKey]throughput{}}
		names    = flag.String("rows", strings.Join(rowNames(), ","), "the rows to run")
		isolated = flag.Bool("isolated", false, "set by bench itself, once it is inside its network namespace")
	)
	flag.Float64Var(&b.scale, "scale", 1, "multiplies every size and duration; the goals are meant for 1")
	flag.StringVar(&b.dir, "dir", "", "where to make the scratch folder, on the disk to measure (default: the temporary folder)")
	flag.StringVar(&b.restate, "restate", "", "a restate-server "+restateVersion+" binary (default: installed with npm)")
	flag.StringVar(&b.python, "python", "", "a Python that has the dependencies of integrations/python (default: installed with micromamba)")
	flag.StringVar(&b.repo, "repo", "..", "the Turnkeeper source to build and measure")
	flag.Parse()

	chosen, err := choose(*names)
	if err != nil {
		log.Fatal(err)
	}
	if b.scale <= 0 || b.scale > 10 {
		log.Fatal("--scale must be above 0 and at most 10")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if *isolated {
		err = b.measure(ctx, chosen)
	} else {
		err = b.prepareAndIsolate(ctx, chosen, *names)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func rowNames() (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func choose(names string) (chosen []row, err error) {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.Index(rowNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; there are %s", name, strings.Join(rowNames(), ", "))
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

// measure runs the rows one after another. One that fails does not stop the rest.
func (b *bench) measure(ctx context.Context, chosen []row) error {
	var lines []line
	var failed []string
	for _, r := range chosen {
		if ctx.Err() != nil {
			break
		}
		began := time.Now()
		bounded, cancel := context.WithTimeout(ctx, time.Duration(max(1, b.scale)*float64(rowLimit)))
		measured, err := r.measure(b, bounded)
		cancel()
		if err != nil {
			log.Printf("%-10s failed: %v", r.name, err)
			failed = append(failed, r.name)
			continue
		}
		log.Printf("%-10s done in %s", r.name, time.Since(began).Round(100*time.Millisecond))
		lines = append(lines, measured...)
	}
	printTable(os.Stdout, lines, b.scale)
	if len(failed) > 0 {
		return fmt.Errorf("these rows failed: %s", strings.Join(failed, ", "))
	}
	return ctx.Err()
}

func (b *bench) count(full int) int { return max(1, int(float64(full)*b.scale)) }

func (b *bench) duration(full time.Duration) time.Duration {
	return max(500*time.Millisecond, time.Duration(float64(full)*b.scale))
}
