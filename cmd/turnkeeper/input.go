package main

import (
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/codexprojector"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/replay"
)

// inputFlags are those of every command that reads log files.
func inputFlags() []cli.Flag {
	format := &cli.StringFlag{Name: "format", Usage: "read files as `FORMAT` instead of detecting it: " + listOf(logfile.Formats())}
	return append([]cli.Flag{format}, turnFlags()...)
}

// turnFlags say what a runtime's own record of a turn does not.
func turnFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "message-tool", Usage: "`NAME` of the tool with which a Codex or Agent SDK model posts to the chat", DefaultText: codexprojector.DefaultMessageTool},
		&cli.StringSliceFlag{
			Name: "housekeeping", Usage: "`NAME` of a tool that tells the model nothing, beside the runtime's plan tools; repeat it for each",
		},
		&cli.StringFlag{Name: "mode", Usage: "the reply `MODE` of turns that do not say: " + listOf(events.Mode("").Values())},
		&cli.StringFlag{Name: "chat", Usage: "the `KIND` of chat of turns that do not say: " + listOf(events.Chat("").Values())},
	}
}

// inputOptions reads inputFlags, for a command that needs a file.
func inputOptions(cmd *cli.Command) (logfile.Options, error) {
	if err := needsFiles(cmd); err != nil {
		return logfile.Options{}, err
	}
	return readOptions(cmd)
}

func needsFiles(cmd *cli.Command) error {
	if cmd.Args().Present() {
		return nil
	}
	return fmt.Errorf("name at least one file, or - for standard input; see %s --help", cmd.FullName())
}

// readOptions reads inputFlags. Warnings go to stderr.
func readOptions(cmd *cli.Command) (o logfile.Options, err error) {
	o.Warn = func(message string) { warn(cmd, message) }
	o.MessageTool = cmd.String("message-tool")
	o.Housekeeping = cmd.StringSlice("housekeeping")
	if o.Format, err = listedFlag(cmd, "format", logfile.Formats()); err != nil {
		return o, err
	}
	if o.Mode, err = listedFlag(cmd, "mode", o.Mode.Values()); err != nil {
		return o, err
	}
	o.Chat, err = listedFlag(cmd, "chat", o.Chat.Values())
	return o, err
}

// replayPolicyFlag is that of every command that decides without a server.
func replayPolicyFlag() cli.Flag {
	return &cli.StringFlag{Name: "policy", TakesFile: true, Usage: "decide under the policy in `FILE`, not the default or an export's own"}
}

// replayOptions reads replayPolicyFlag.
func replayOptions(cmd *cli.Command) (o replay.Options, err error) {
	if path := cmd.String("policy"); path != "" {
		o.Policies, err = logfile.ReadPolicies(path)
	}
	return o, err
}
