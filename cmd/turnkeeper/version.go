package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/internal/version"
)

func versionCommand() *cli.Command {
	return &cli.Command{Name: "version", Usage: "print the version", Action: runVersion}
}

func runVersion(_ context.Context, cmd *cli.Command) error {
	_, err := fmt.Fprintf(cmd.Writer, "turnkeeper %s (%s, %s/%s)\n", version.Number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
