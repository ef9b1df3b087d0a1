//go:build linux

package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cmdline"
)

// A runner turns a sandbox's commands into processes.
type runner struct {
	area      *workArea
	installer *installer
	// launcher belongs to the sandbox's owner. It kills whatever is left after each command.
	launcher *launch.Launcher
	// background runs the processes that must outlive other commands: a server, and hooks that may start one.
	background launch.Launcher
	watch      watch
	// hookCPUs is where untimed commands run, or nil for anywhere.
	hookCPUs []int
}

// A hook says how to run an untimed command.
type hook struct {
	// kind names the hook in errors, as in "setup".
	kind string
	// program is the build whose libraries the command gets. It may be zero.
	program Program
	// env holds further variables.
	env []string
	// linger lets what the command starts live until the sandbox is closed.
	linger bool
}

// runHooks runs commands in order, and stops at the first that fails.
func (r *runner) runHooks(ctx context.Context, h hook, commands []cmdline.Command) error {
	for _, command := range commands {
		if err := r.runHook(ctx, h, command); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) runHook(ctx context.Context, h hook, command cmdline.Command) error {
	env := h.program.Environment(r.area.files.Dir, r.installer.env.hooks)
	spec, err := r.spec(command, WithEnv(env, h.env...), "")
	if err == nil {
		spec.Linger = h.linger
		_, err = r.run(ctx, spec)
	}
	if err != nil {
		return fmt.Errorf("%s `%s`: %w", h.kind, command, err)
	}
	return nil
}

// spec expands a command into an untimed process, whose output goes to the hook log.
// The process reads the file stdin, unless that is empty or the command redirects its own input.
func (r *runner) spec(command cmdline.Command, env []string, stdin string) (launch.Spec, error) {
	files := r.area.files
	call, err := command.ExpandWith(files.Dir, env, r.watch.readDir)
	if err != nil {
		return launch.Spec{}, err
	}
	stdin = cmp.Or(call.Stdin, stdin)
	if stdin != "" {
		stdin = files.path(stdin)
	}
	return launch.Spec{
		Args:    call.Args,
		Env:     WithEnv(env, call.Env...),
		Dir:     files.Dir,
		Stdin:   stdin,
		Stdout:  r.area.hookLog(),
		Stderr:  r.area.hookLog(),
		Timeout: r.area.w.Measure.Timeout,
		CPUs:    r.hookCPUs,
	}, nil
}

// run executes a process. If the process starts and then fails, the error is a [*Failure].
func (r *runner) run(ctx context.Context, spec launch.Spec) (launch.Result, error) {
	launcher := r.launcher
	if spec.Linger {
		launcher = &r.background
	}
	result, err := launcher.RunObserved(ctx, spec, r.watch.active())
	if err != nil {
		return result, &launchError{cause: err, copyRoot: r.area.files.root}
	}
	return result, Outcome(spec, result)
}

func (r *runner) close() {
	r.background.Close()
	r.watch.close()
}

// A launchError says why a process could not be run. Its message has the user's paths in place of the copy's.
type launchError struct {
	cause    error
	copyRoot string
}

func (e *launchError) Unwrap() error { return e.cause }

func (e *launchError) Error() string {
	message := strings.ReplaceAll(e.cause.Error(), e.copyRoot, "")
	if errors.Is(e.cause, syscall.ENOEXEC) {
		message += "; a program for another processor needs its emulator, as in {cc: …, exec: qemu-aarch64}"
	}
	return message
}
