// Turnkeeper decides how a chat agent's turn ends. Run it with --help.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// Exit codes, as grep and diff use them.
const (
	exitFound  = 1 // the command ran, and found faults or differences
	exitFailed = 2 // the command could not run
)

// exitCode ends the program with that code. Whoever returns it has said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() { os.Exit(run(context.Background(), os.Args)) }

func run(ctx context.Context, args []string) int {
	root := rootCommand()
	addCompletion(root, args)
	err := root.Run(ctx, args)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "turnkeeper:", terminal.SafeLines(err.Error()))
		return exitFailed
	}
	return 0
}

func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:  "turnkeeper",
		Usage: "decide how a chat agent's turn ends: one reply, one notice, or an alert that says why not",
		Commands: []*cli.Command{
			demoCommand(),
			serveCommand(),
			replayCommand(),
			auditCommand(),
			diffCommand(),
			publishCommand(),
			watchCommand(),
			turnsCommand(),
			showCommand(),
			exportCommand(),
			importCommand(),
			forgetCommand(),
			codexCommand(),
			verifyCommand(),
			versionCommand(),
		},
		Flags: []cli.Flag{&cli.BoolFlag{Name: "version", Usage: "print the version", Local: true}},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.Bool("version") {
				return runVersion(ctx, cmd)
			}
			if cmd.Args().Present() {
				return fmt.Errorf("there is no command %q; see turnkeeper --help", cmd.Args().First())
			}
			return cli.ShowRootCommandHelp(cmd)
		},
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // run reports errors.
		OnUsageError:   usageError,
	}
	for _, cmd := range root.Commands {
		cmd.OnUsageError = usageError
		cmd.DisableSliceFlagSeparator = true
	}
	return root
}

func usageError(_ context.Context, cmd *cli.Command, err error, _ bool) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.FullName())
}
