package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/audit"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

var errNoLogs = errors.New("found no logs there; see turnkeeper replay --help for the formats")

// quietStart is how long a survey runs before it shows progress.
const quietStart = 500 * time.Millisecond

// surveyInput reads the arguments of audit and diff, which survey files and folders.
func surveyInput(cmd *cli.Command) (audit.Input, error) {
	read, err := readOptions(cmd)
	in := audit.Input{Paths: cmd.Args().Slice(), Read: read}
	if stderr := cmd.Root().ErrWriter; terminal.IsTerminal(stderr) {
		var bar *progressbar.ProgressBar
		started := time.Now()
		in.Progress = func(done, total int64) {
			if bar == nil && time.Since(started) > quietStart {
				bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription("reading"),
					progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
					progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
			}
			if bar != nil {
				_ = bar.Set64(done) // A bar that cannot be drawn is no reason to stop.
			}
		}
	}
	return in, err
}

// endSurvey names the files that could not be read and picks the exit code. What
// was found stands whatever else failed, but "nothing found" needs every file.
func endSurvey(cmd *cli.Command, c audit.Coverage, found int) error {
	for _, err := range c.Unreadable {
		fmt.Fprintln(cmd.Root().ErrWriter, "could not read", terminal.Safe(err.Error()))
	}
	switch {
	case found > 0:
		return exitCode(exitFound)
	case len(c.Unreadable) > 0:
		return exitCode(exitFailed)
	case c.Logs == 0 && c.Older == 0:
		return errNoLogs
	default:
		return nil
	}
}

func describeCoverage(turns int, c audit.Coverage) string {
	text := terminal.Count(turns, "turn") + " in " + terminal.Count(c.Logs, "log")
	if c.PassedOver > 0 {
		text += "; passed over " + terminal.Count(c.PassedOver, "other file")
	}
	if c.Older > 0 {
		text += "; left " + terminal.Count(c.Older, "older file") + " unread"
	}
	if n := len(c.Unreadable); n > 0 {
		text += "; could not read " + terminal.Count(n, "file")
	}
	return text
}

// replayLines returns the function that gives the command which shows one turn
// as this survey saw it.
func replayLines(cmd *cli.Command) func(file string, key events.Key) string {
	var flags strings.Builder
	for _, flag := range []string{"format", "mode", "chat", "policy", "message-tool"} {
		if value := cmd.String(flag); value != "" {
			flags.WriteString(" --" + flag + " " + terminal.ShellWord(value))
		}
	}
	for _, tool := range cmd.StringSlice("housekeeping") {
		flags.WriteString(" --housekeeping " + terminal.ShellWord(tool))
	}
	return func(file string, key events.Key) string {
		if strings.HasPrefix(file, "-") && file != "-" {
			file = "./" + file
		}
		return "turnkeeper replay " + terminal.ShellWord(file) + " --turn " + terminal.ShellWord(key.Turn) + flags.String()
	}
}
