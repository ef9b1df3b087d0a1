//go:build linux

package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/internal/sweep"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
)

func init() { register(timeCommand) }

type timeFlags struct {
	measureFlags
	sweep     sweep.Options
	warmups   uint16
	input     string
	exitCodes []int
}

func timeCommand() *cobra.Command {
	var flags timeFlags
	cmd := &cobra.Command{
		Use:   "time COMMAND...",
		Short: "Time any commands against the first, with no matrix",
		Example: "  optbench time './old input' './new input'\n" +
			"  optbench time -L level 1,6,9 'gzip -{level} -c big.txt'\n" +
			"  optbench time -P jobs 1 4 --prepare 'make clean' 'make -j {jobs}' -o report.md",
		Args: cobra.MinimumNArgs(1),
		RunE: flags.run,
	}
	flags.register(cmd, "start", "builds", "layouts", "lanes")
	f := cmd.Flags()
	f.StringP("runs", "r", "", "the same `count` as --rounds")
	f.Uint16VarP(&flags.warmups, "warmup", "w", 0,
		"`count` of untimed executions of each command; there is always a first (default 1)")
	f.StringArrayVarP(&flags.sweep.Names, "command-name", "n", nil, "`name` of each command in turn")
	f.StringArrayVarP(&flags.sweep.Setup, "setup", "s", nil,
		"`command` to run before all executions; once, or once for each command")
	f.StringArrayVarP(&flags.sweep.Prepare, "prepare", "p", nil, "`command` to run before each execution; likewise")
	f.StringArrayVarP(&flags.sweep.Conclude, "conclude", "C", nil, "`command` to run after each execution; likewise")
	f.StringArrayVarP(&flags.sweep.Cleanup, "cleanup", "c", nil, "`command` to run after all executions; likewise")
	f.StringArrayVarP(&flags.sweep.Lists, "parameter-list", "L", nil,
		"`NAME A,B,...`: a command for each value of {NAME}")
	f.StringArrayVarP(&flags.sweep.Scans, "parameter-scan", "P", nil,
		"`NAME MIN MAX`: a command for each number as {NAME}")
	f.Float64VarP(&flags.sweep.Step, "parameter-step-size", "D", 1, "`step` of a scan")
	f.StringVarP(&flags.sweep.Shell, "shell", "S", "",
		"run everything through this `shell`, or none (default: /bin/sh if any command needs one)")
	f.BoolVarP(&flags.sweep.NoShell, "no-shell", "N", false, "the same as --shell none")
	f.StringVar(&flags.input, "input", "", "`file` for the commands' stdin")
	f.IntSliceVar(&flags.exitCodes, "exit-codes", nil, "`statuses` that count as success, beside 0")
	return cmd
}

func (flags *timeFlags) run(cmd *cobra.Command, args []string) error {
	overrides := measureOverrides(cmd)
	if runs := cmd.Flags().Lookup("runs"); runs.Changed {
		overrides["rounds"] = runs.Value.String()
	}
	c := &bench.Commands{
		Measure:   matrix.DefaultMeasure,
		Stdin:     flags.input,
		Warmups:   int(flags.warmups),
		ExitCodes: flags.exitCodes,
	}
	var err error
	c.List, err = flags.sweep.Commands(args)
	if err := errors.Join(err, c.Measure.Override(overrides), flags.check(reporters.View{})); err != nil {
		return err
	}
	if flags.input != "" {
		info, err := os.Stat(flags.input)
		if err != nil {
			return err
		}
		if info.Mode()&os.ModeNamedPipe != 0 {
			return fmt.Errorf("--input: %s is a pipe, and every execution must read the same; use a file", flags.input)
		}
	}
	return flags.measure(cmd, c, sessionOptions(cmd), false)
}
