//go:build linux

package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cmdline"
)

// Options adjust one execution. For a server they concern it, and not its load.
type Options struct {
	// Env holds further variables, which hooks do not see.
	Env []string
	// Wrap goes before the command: a profiler or simulator, with its options.
	Wrap []string
	// CPUs is where the program runs, and LoadCPUs where a server's load does.
	CPUs, LoadCPUs []int
	Events         []launch.Event
	// SamplePeriod, unless 0, gives the result a profile. MostSamples is that of a [launch.Spec].
	SamplePeriod time.Duration
	MostSamples  int
	// Inspect watches the execution in ways that disturb its timing: it takes a
	// census of threads, and checks that the command does use the program. Until
	// an execution has neither this nor Training, the sandbox may be traced.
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
	// ServerTime is how long a server lived, and Killed that it would not stop.
	ServerTime time.Duration
	Killed     bool
	// LoadParallelism is how many threads of a server's load were ready to run at once, if it was inspected.
	LoadParallelism int
}

// Execute runs the workload's prepare commands, then command with p as $BIN.
// The result is the command's alone. If it fails, so does Execute.
func (s *Sandbox) Execute(ctx context.Context, p Program, command cmdline.Command, o Options) (e Execution, err error) {
	if !o.Inspect && !o.Training {
		if err := s.watch.end(); err != nil {
			return e, err
		}
	}
	err = s.watch.unhindered(func() (err error) {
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
		o.Env = slices.Concat(o.Env, p.Profiling(s.path(discarded)))
	}
	if p.Sampling != nil {
		o.Events = append(slices.Clip(o.Events), *p.Sampling)
	}
	if s.w.Serve != nil {
		return s.serve(ctx, p, command, o)
	}
	o.Env = slices.Concat(o.Env, s.reportingEnv())
	spec, confirm, err := s.programSpec(ctx, p, command, o)
	if err != nil {
		return Execution{}, err
	}
	result, err := s.run(ctx, spec)
	if result.End == launch.Exited && slices.Contains(s.w.ExitCodes, result.Status.ExitStatus()) && result.Status != 0 {
		err = nil
	}
	return Execution{Result: result}, cmp.Or(err, confirm())
}

// programSpec readies the command that runs p. Afterwards, confirm says
// whether it did run p, and with the libraries that it was to preload.
func (s *Sandbox) programSpec(
	ctx context.Context,
	p Program,
	command cmdline.Command,
	o Options,
) (spec launch.Spec, confirm func() error, err error) {
	spec, err = s.spec(command, p.Environment(s.files.Dir, s.programEnv), o.Env, s.w.Stdin)
	if err == nil && o.Inspect {
		err = s.checkLibraries(ctx, p, spec.Env)
	}
	if err == nil && o.Cold {
		err = s.evict(p)
	}
	if err != nil {
		return spec, nil, err
	}
	spec.Stdout, spec.Stderr = s.path("stdout"), s.path("stderr")
	spec.CPUs, spec.Events, spec.Census, spec.SamplePeriod = o.CPUs, o.Events, o.Inspect, o.SamplePeriod
	spec.MostSamples = o.MostSamples
	spec.Timeout = cmp.Or(o.Timeout, spec.Timeout)
	loaded := func() error { return nil }
	if (o.Inspect || o.Training) && s.bin != "" {
		if loaded, err = s.watchPreloads(ctx, p, &spec); err != nil {
			return spec, nil, err
		}
	}
	used := func() bool { return true }
	if o.Inspect && s.bin != "" && spec.Args[0] != s.bin {
		used = watchOpens(s.bin)
	}
	if o.Training && len(o.Wrap) > 0 {
		preloadPastWrapper(p, &spec)
	}
	spec.Args = slices.Concat(o.Wrap, spec.Args)
	return spec, func() error {
		if !used() {
			return fmt.Errorf("`%s` never ran the program that was built; call it as $BIN", command)
		}
		return loaded()
	}, nil
}

func (s *Sandbox) prepare(ctx context.Context, p Program) error {
	if p.Path == "" {
		return nil
	}
	// What an earlier variant wrote must not pass for this one's output.
	for _, name := range s.products {
		if err := s.files.Remove(name); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(s.path(discarded)), os.RemoveAll(s.path(benchmarkReport))); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(s.path(discarded), 0o777), s.install(p)); err != nil {
		return err
	}
	if err := s.hooks(ctx, "prepare", s.w.Prepare, p); err != nil {
		return err
	}
	return s.detachOutputs()
}
