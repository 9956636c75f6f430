package main

import (
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
)

// line is one line of the table. Only work and ours are always set.
type line struct {
	work, ours, peer string
	ratio            float64
	goal             string
	met              bool
}

type (
	megabytes float64
	perSecond float64
)

func (m megabytes) String() string { return fmt.Sprintf("%.0f MB", float64(m)) }

func (p perSecond) of(unit string) string { return humanize.Comma(int64(p)) + " " + unit + "/s" }

func rate(n int, took time.Duration) perSecond { return perSecond(float64(n) / took.Seconds()) }

func number(n int) string { return humanize.Comma(int64(n)) }

func short(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
}

// atLeast is l with a goal for its ratio.
func (l line) atLeast(goal float64) line {
	l.goal, l.met = fmt.Sprintf("%gx or more", goal), l.ratio >= goal
	return l
}

// atMost is l with a bound on its ratio.
func (l line) atMost(goal float64) line {
	l.goal, l.met = fmt.Sprintf("%.3gx or less", goal), l.ratio <= goal
	return l
}

func timeUnder(work string, took, goal time.Duration) line {
	return line{work: work, ours: short(took), goal: "under " + goal.String(), met: took < goal}
}

func memoryUnder(work string, used, goal megabytes) line {
	return line{work: work, ours: used.String(), goal: "under " + goal.String(), met: used < goal}
}

func printTable(w io.Writer, lines []line, scale float64) {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.AppendHeader(table.Row{"work", "Turnkeeper", "against", "ratio", "goal", ""})
	for _, l := range lines {
		var ratio, verdict string
		if l.ratio != 0 {
			ratio = fmt.Sprintf("%.2fx", l.ratio)
		}
		if l.goal != "" {
			verdict = map[bool]string{true: "met", false: "MISSED"}[l.met]
		}
		t.AppendRow(table.Row{l.work, l.ours, l.peer, ratio, l.goal, verdict})
	}
	fmt.Fprintln(w, t.Render())
	fmt.Fprintf(w, "Scale %g on %d cores, %s, Restate %s. A turn is %d events of %d bytes.\n",
		scale, runtime.NumCPU(), runtime.Version(), restateVersion, len(script), eventBytes)
}
