package cli

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/output"
	"github.com/optbench/optbench/reporters"
)

// outputFlags say how and where to write a document.
type outputFlags struct {
	output.Targets
	// cmd is the command that has the flags. What it is given to read is never replaced.
	cmd *cobra.Command
}

func (o *outputFlags) register(cmd *cobra.Command) {
	o.cmd = cmd
	f := cmd.Flags()
	f.StringVar(&o.Format, "format", reporters.Names()[0], "`format` of stdout: "+strings.Join(reporters.Names(), ", "))
	formats := cobra.FixedCompletions(reporters.Names(), cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("format", formats)
	f.StringArrayVarP(&o.Files, "output", "o", nil, "also write `file`, in the format of its extension (repeatable)")
}

// check finds a mistake in the flags before any long work starts. kind is an empty document.
func (o *outputFlags) check(kind reporters.Document) error {
	return errors.Join(o.Check(kind), o.Spare(namedInputs(o.cmd)...))
}

// write writes a document to stdout and to each file.
func (o *outputFlags) write(stdout io.Writer, d reporters.Document) error {
	return failed(o.Write(stdout, d))
}

// namedInputs lists the paths that a command line gives a command to read. Some
// may name no file.
func namedInputs(cmd *cobra.Command) []string {
	paths := []string{defaultMatrix}
	for _, arg := range cmd.Flags().Args() {
		paths = append(paths, arg)
		// The arguments of `time` are commands.
		paths = append(paths, output.ShellWords(arg)...)
	}
	// A command that lacks a flag has "" for it.
	stdin, _ := cmd.Flags().GetString("input")
	durations, _ := cmd.Flags().GetString("durations")
	folder, _ := cmd.Flags().GetString("results")
	return slices.Concat(paths, []string{stdin, durations}, output.StoredRuns(folder), output.StoredRuns(durations))
}
