//go:build linux

package workload

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cmdline"
)

// Options adjust one execution. For a server workload they apply to the server, and not to its load.
type Options struct {
	// Env holds further variables, which hooks do not see.
	Env []string
	// Wrap is a profiler or a simulator with its options. It goes before the command.
	Wrap []string
	// CPUs is where the program runs, and LoadCPUs where a server's load does.
	CPUs, LoadCPUs []int
	Events         []launch.Event
	// SamplePeriod, unless 0, asks for a profile. It and MostSamples are passed on to the [launch.Spec].
	SamplePeriod time.Duration
	MostSamples  int
	// Inspect watches the execution in ways that disturb its timing: it counts the threads that are ready to run,
	// and checks that the command uses the program. Tracing of the sandbox ends with the first execution that has
	// neither Inspect nor Training.
	Inspect bool
	// Training fails an execution that could not have written its whole profile.
	Training bool
	// Cold starts with the program's files out of memory.
	Cold bool
	// Timeout replaces the workload's, unless 0.
	Timeout time.Duration
}

// An Execution is what one run of a workload's command cost.
type Execution struct {
	launch.Result
	// ServerTime is how long a server lived. Killed says that the server did not stop when asked, and was killed.
	ServerTime time.Duration
	Killed     bool
	// LoadParallelism is how many threads of a server's load were ready to run at once, if it was inspected.
	LoadParallelism int
}

// Execute runs the workload's prepare commands, and then runs command with p as $BIN.
// The result covers only that command. Execute returns an error if the command fails.
func (s *Sandbox) Execute(ctx context.Context, p Program, command cmdline.Command, o Options) (Execution, error) {
	watch := &s.runner.watch
	isTimed := !o.Inspect && !o.Training
	if isTimed {
		if err := watch.end(); err != nil {
			return Execution{}, err
		}
	}
	var e Execution
	err := watch.retryIfInterfered(func() (err error) {
		e, err = s.execute(ctx, p, command, o)
		return err
	})
	return e, err
}

func (s *Sandbox) execute(ctx context.Context, p Program, command cmdline.Command, o Options) (Execution, error) {
	if err := s.prepare(ctx, p); err != nil {
		return Execution{}, err
	}
	if p.Profiling != nil {
		o.Env = slices.Concat(o.Env, p.Profiling(s.area.discardedProfiles()))
	}
	if p.Sampling != nil {
		o.Events = append(slices.Clip(o.Events), *p.Sampling)
	}
	if s.area.w.Serve != nil {
		return serve(ctx, s.runner, p, command, o)
	}
	o.Env = slices.Concat(o.Env, harnessEnv(s.area))
	run, err := newProgramRun(ctx, s.runner, p, command, o)
	if err != nil {
		return Execution{}, err
	}
	result, err := s.runner.run(ctx, run.spec)
	if hasAllowedExitCode(result, s.area.w.ExitCodes) {
		err = nil
	}
	return Execution{Result: result}, cmp.Or(err, run.confirm(ctx))
}

// hasAllowedExitCode reports whether a process ended by itself with one of the given codes, other than 0.
func hasAllowedExitCode(result launch.Result, codes []int) bool {
	return result.End == launch.Exited && result.Status != 0 && slices.Contains(codes, result.Status.ExitStatus())
}

// prepare removes what the last execution wrote, installs p, and runs the workload's prepare commands.
func (s *Sandbox) prepare(ctx context.Context, p Program) error {
	if p.Path == "" {
		// The command brings its own program, and runs in the user's folder.
		return nil
	}
	if err := s.outputs.remove(); err != nil {
		return err
	}
	if err := makeEmptyDir(s.area.discardedProfiles()); err != nil {
		return err
	}
	if err := s.installer.install(p); err != nil {
		return err
	}
	if err := s.runner.runHooks(ctx, hook{kind: "prepare", program: p}, s.area.w.Prepare); err != nil {
		return err
	}
	return s.outputs.detach()
}

func makeEmptyDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Mkdir(dir, 0o777)
}

// A programRun is a command that is ready to run the installed program, with the checks that follow it.
type programRun struct {
	spec    launch.Spec
	command cmdline.Command
	// opens is nil unless the command must be seen to open the program.
	opens *openWatch
	// preloads is nil unless the program's preloaded libraries are checked.
	preloads *preloadCheck
}

// newProgramRun readies the command that runs p. The caller must call confirm once the program has started.
func newProgramRun(ctx context.Context, r *runner, p Program, command cmdline.Command, o Options) (*programRun, error) {
	area, in := r.area, r.installer
	env := p.Environment(area.files.Dir, in.env.program)
	spec, err := r.spec(command, WithEnv(env, o.Env...), area.w.Stdin)
	if err != nil {
		return nil, err
	}
	if o.Inspect {
		if err := in.checkLibraries(ctx, p, spec.Env); err != nil {
			return nil, err
		}
	}
	if o.Cold {
		if err := in.evict(p); err != nil {
			return nil, err
		}
	}
	spec.Stdout = area.stdout()
	spec.Stderr = area.stderr()
	spec.CPUs = o.CPUs
	spec.Events = o.Events
	spec.Census = o.Inspect
	spec.SamplePeriod = o.SamplePeriod
	spec.MostSamples = o.MostSamples
	spec.Timeout = cmp.Or(o.Timeout, spec.Timeout)

	run := &programRun{spec: spec, command: command}
	hasProgram := in.bin != ""
	if hasProgram && (o.Inspect || o.Training) {
		run.preloads, err = newPreloadCheck(in, p, &run.spec)
		if err != nil {
			return nil, err
		}
	}
	if hasProgram && o.Inspect && spec.Args[0] != in.bin {
		run.opens = watchOpens(in.bin)
	}
	if o.Training && len(o.Wrap) > 0 {
		preloadPastWrapper(p, &run.spec)
	}
	run.spec.Args = slices.Concat(o.Wrap, run.spec.Args)
	return run, nil
}

// confirm returns an error if the command did not run the program, or ran it without its preloaded libraries.
func (r *programRun) confirm(ctx context.Context) error {
	if r.opens != nil && !r.opens.finish() {
		return fmt.Errorf("`%s` never ran the program that was built; call it as $BIN", r.command)
	}
	if r.preloads != nil {
		return r.preloads.verify(ctx)
	}
	return nil
}
