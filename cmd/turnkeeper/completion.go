package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
)

// completionFlag ends the command line that a completion script runs.
const completionFlag = "--generate-shell-completion"

// flagValues are the values to offer after a flag, in any command that has it.
var flagValues = map[string]string{
	"fault":          listOf(events.Fault("").Values()),
	"finding":        listOf(events.Finding("").Values()),
	"outcome":        listOf(events.Outcome("").Values()),
	"delivery":       listOf(events.Delivery("").Values()),
	"mode":           listOf(events.Mode("").Values()),
	"chat":           listOf(events.Chat("").Values()),
	"log-level":      "debug, info, warn, error",
	"webhook-format": "json, slack, discord",
}

// addCompletion gives root the command that prints completion scripts, and
// answers those scripts when args is one's request.
func addCompletion(root *cli.Command, args []string) {
	root.EnableShellCompletion = true
	root.ConfigureShellCompletionCommand = func(cmd *cli.Command) {
		cmd.Hidden, cmd.Usage = false, "print the script that completes commands in bash, zsh, fish or PowerShell"
	}
	if len(args) < 2 || args[len(args)-1] != completionFlag {
		return
	}
	for _, cmd := range root.Commands {
		cmd.ShellComplete = func(ctx context.Context, cmd *cli.Command) { complete(ctx, cmd, args[len(args)-2]) }
	}
}

// complete prints what may follow the last word. Given nothing, a shell offers files.
func complete(ctx context.Context, cmd *cli.Command, last string) {
	name, isFlag := strings.CutPrefix(last, "--")
	i := slices.IndexFunc(cmd.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
	switch {
	case isFlag && i >= 0:
		fmt.Fprintln(cmd.Root().Writer, strings.ReplaceAll(flagValues[name], ", ", "\n"))
	case strings.HasPrefix(last, "-"):
		cli.DefaultCompleteWithFlags(ctx, cmd)
	}
}
