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
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/progress"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/reporters"
)

// The exit codes.
const (
	exitRegressed   = 1
	exitUsage       = 2
	exitFailed      = 3
	exitUndecided   = 4
	exitInterrupted = 130
)

// An outcome is an error of the work itself, with its exit code. Any other
// error is a mistake in usage or input.
type outcome struct {
	code int
	error
}

func (o outcome) Unwrap() error { return o.error }

// failed marks err as a failure of the work, unless it is nil.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return outcome{exitFailed, err}
}

// commands holds a constructor for each command. The command's file registers it.
var commands []func() *cobra.Command

func register(command ...func() *cobra.Command) { commands = append(commands, command...) }

// Root returns the tree of commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:   "optbench",
		Short: "Measure what a compiler, flag or commit did to a C or C++ program",
		Long: "Measure what a compiler, flag or commit did to a C or C++ program.\n\n" +
			"Exit codes: 0 fine; 1 a regression, or a claim refuted; 2 bad usage or input; 3 a build or\n" +
			"execution failed, or nothing was measured; 4 no decision within the budget; 130 interrupted.",
		Example: "  optbench init    # write matrix.yaml for this folder\n" +
			"  optbench run     # build, measure and compare",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(optbench completion bash)"
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	return root
}

// Main runs a command line and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), interruptions()...)
	defer func() {
		if ctx.Err() == nil {
			stop()
		}
	}()
	// A second signal ends the process at once, and the launchers still clean up. A signal within a second of the
	// first is ignored, because `timeout` signals its child and then the whole group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })

	// A closed pipe must not end a run before its files and verdict are written. The signal is caught and not
	// ignored, because the programs that we start would inherit an ignored signal.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)

	root := Root()
	root.SetArgs(joinParameters(args))
	root.SetOut(stdout)
	root.SetErr(stderr)
	meter := progress.New(stderr)
	err := root.ExecuteContext(context.WithValue(ctx, progressKey{}, meter))
	meter.Idle()
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(stderr, reporters.Inert(secret.Hide(err.Error())))
	// Of errors that were joined, the first decides.
	if o, ok := errors.AsType[outcome](err); ok {
		return o.code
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

type progressKey struct{}

// progressOf returns the meter that [Main] made for the command.
func progressOf(cmd *cobra.Command) *progress.Meter {
	return cmd.Context().Value(progressKey{}).(*progress.Meter)
}
