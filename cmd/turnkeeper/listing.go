package main

import (
	"fmt"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/urfave/cli/v3"
)

// listing is a table, or with --json a line for each value as it comes.
type listing struct {
	cmd   *cli.Command
	table table.Writer
}

func newListing(cmd *cli.Command, headings ...any) listing {
	t := table.NewWriter()
	t.Style().Options = table.OptionsNoBordersAndSeparators
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", "  "
	t.SuppressTrailingSpaces()
	t.AppendHeader(headings)
	return listing{cmd, t}
}

func (l listing) add(value any, cells ...any) error {
	if l.cmd.Bool("json") {
		return printJSON(l.cmd.Writer, value)
	}
	l.table.AppendRow(cells)
	return nil
}

func (l listing) end(ifEmpty string) {
	switch {
	case l.cmd.Bool("json"):
	case l.table.Length() == 0:
		fmt.Fprintln(l.cmd.ErrWriter, ifEmpty)
	default:
		fmt.Fprintln(l.cmd.Writer, l.table.Render())
	}
}
