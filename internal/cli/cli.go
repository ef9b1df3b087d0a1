// Package cli is optbench's command line, with one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/reporters"
)

// The exit codes.
const (
	exitUsage       = 2
	exitFailed      = 3
	exitInterrupted = 130
)

// A failure is an error of the work itself. Any other error is the user's.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// failed marks err, unless it is nil.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// Main runs a command line and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), interruptions()...)
	defer stop()
	// A second Ctrl-C ends us at once; the launchers still clean up.
	context.AfterFunc(ctx, stop)

	root := &cobra.Command{
		Use:     "optbench",
		Short:   "Measure what a compiler or flag did to a C or C++ program",
		Example: "  optbench init    # write matrix.yaml for this folder\n  optbench run     # build, measure and compare",
		Version: version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(runCommand(), timeCommand(), reportCommand(), initCommand(), doctorCommand(), corpusCommand(), spinCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.SetArgs(joinParameters(args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(stderr, reporters.Printable(err.Error()))
	if errors.As(err, new(failure)) {
		return exitFailed
	}
	return exitUsage
}

func interruptions() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// nohup asks us to outlive the terminal.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
