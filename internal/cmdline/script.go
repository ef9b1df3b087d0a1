package cmdline

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script returns the text with which a shell runs c as [Command.Expand] would.
func (c Command) Script() string {
	file, err := parse(c.text)
	if err != nil {
		// It was meant for another shell.
		return c.text
	}
	quotePaths(file)
	return printed(file)
}

func printed(file *syntax.File) string {
	var script strings.Builder
	// A parsed file can be printed, and a builder takes anything.
	_ = syntax.NewPrinter().Print(&script, file)
	return strings.TrimSpace(script.String())
}
