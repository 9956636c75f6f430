package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/internal/demo"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "play a double post and a silence, without Turnkeeper's decisions and with them",
		Description: `It runs the real service in a temporary folder on free ports, and needs nothing else.

Examples:
   turnkeeper demo
   turnkeeper demo --full`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "full", Usage: "show every event, as turnkeeper show does"},
			&cli.BoolFlag{Name: "json", Usage: "print one JSON object per incident"},
		},
		Action: runDemo,
	}
}

func runDemo(ctx context.Context, cmd *cli.Command) error {
	if err := noArguments(cmd); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // There is a folder to remove.
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	played, err := demo.Play(ctx)
	if err != nil {
		return err
	}
	if !cmd.Bool("json") {
		return demo.Print(cmd.Writer, played, cmd.Bool("full"))
	}
	return printJSONLines(cmd.Writer, slices.Values(played))
}
