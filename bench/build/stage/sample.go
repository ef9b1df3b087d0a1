//go:build linux

package stage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
	profiles "github.com/optbench/optbench/internal/profile"
)

// Periods are prime, so that no loop keeps step with them.
const (
	timerPeriod  = 50021 // nanoseconds
	branchPeriod = 100003
	// samplingTime is the least CPU time that a training is sampled for.
	samplingTime = time.Second
)

// A sampler records where a program spends its time.
type sampler struct {
	perf string
	// options holds the options of perf record, without the period and the output.
	options []string
	// branches says that each sample has branch records, and stacks that it has
	// a call stack too.
	branches, stacks bool
}

// branchEvents are the events for taken branches on Intel and on AMD, and the event that Arm's BRBE needs.
var branchEvents = []string{"br_inst_retired.near_taken:u", "cpu/event=0xc4/u", "cycles:u"}

// findSampler returns the best way that this host has to sample a toolchain's programs.
func findSampler(ctx context.Context, t *toolchain.Toolchain) (sampler, error) {
	for _, event := range branchEvents {
		if s, err := trySampler(ctx, t, sampler{options: []string{"-e", event, "-b"}, branches: true}); err == nil {
			return s, nil
		}
	}
	return trySampler(ctx, t, sampler{options: []string{"-e", "cpu-clock:u"}})
}

func findPerf() (string, error) {
	perf, err := exec.LookPath("perf")
	if err != nil {
		return "", toolchain.Skip("perf is not installed; install the package linux-perf")
	}
	return filepath.Abs(perf)
}

// trySampler adds the path of perf and the common options to s, or says why s does not work on this host.
func trySampler(ctx context.Context, t *toolchain.Toolchain, s sampler) (_ sampler, err error) {
	if len(t.Exec) > 0 {
		return s, toolchain.Skip("perf would sample %s, not the program", t.Exec[0])
	}
	if s.perf, err = findPerf(); err != nil {
		return s, err
	}
	// Before Linux 5.12, images can be told apart only by name.
	for _, identify := range []string{"--buildid-mmap", "--no-buildid"} {
		tried := s
		tried.options = slices.Concat(s.options, []string{identify, "--no-buildid-cache", "--no-bpf-event"})
		question := s.perf + " " + cmdline.Join(tried.options)
		_, err = t.Once(question, func() (string, error) { return "", tried.probe(ctx) })
		if err == nil {
			return tried, nil
		}
	}
	return s, err
}

// probe samples a short command.
func (s sampler) probe(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "optbench-perf")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	const loop = "i=0; while [ $i -lt 2000 ]; do i=$((i+1)); done"
	command := append(s.record("probe"), "/bin/sh", "-c", loop)
	if _, err := toolchain.Ask(ctx, dir, toolchain.Environment(), command...); err != nil {
		return cannotSample(workload.AsFailure(err))
	}
	if s.branches {
		// Some hypervisors accept the event and record no branches.
		text, _ := toolchain.Ask(ctx, dir, toolchain.Environment(), s.perf, "script", "-i", "probe", "-F", "brstack")
		if !strings.Contains(text, "/0x") {
			return toolchain.Skip("perf recorded no branches")
		}
	}
	return nil
}

// cannotSample turns a failure of perf record into a reason for skipping the cell.
func cannotSample(f workload.Failure) error {
	for _, sign := range []string{"perf_event_paranoid", "permission", "not permitted"} {
		if strings.Contains(strings.ToLower(f.Log), sign) {
			return toolchain.Skip(
				"perf_event_open is denied; run `sysctl kernel.perf_event_paranoid=2`, " +
					"or give the container CAP_PERFMON",
			)
		}
	}
	first, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(f.Log, "Error:")), "\n")
	return toolchain.Skip("perf record does not work here: %s", cmp.Or(first, f.Reason))
}

func (s sampler) String() string {
	switch {
	case s.stacks:
		return "branch records with call stacks"
	case s.branches:
		return "branch records"
	}
	return "timer samples"
}

// event is what interrupts the program. All branches stand in for taken ones,
// which have no generic event.
func (s sampler) event() *launch.Event {
	if s.branches {
		return &launch.Event{
			Name: "branches", Type: unix.PERF_TYPE_HARDWARE, Config: [3]uint64{unix.PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
			UserOnly: true, Period: branchPeriod,
		}
	}
	return &launch.Event{
		Name: "cpu-clock", Type: unix.PERF_TYPE_SOFTWARE, Config: [3]uint64{unix.PERF_COUNT_SW_CPU_CLOCK},
		UserOnly: true, Period: timerPeriod,
	}
}

func (s sampler) record(file string) []string {
	period := strconv.FormatUint(s.event().Period, 10)
	return slices.Concat([]string{s.perf, "record"}, s.options, []string{"-c", period, "-o", file, "--"})
}

// training records each execution to a file of its own.
func (s sampler) training() training {
	return training{
		wrap:     func(dir string, n int) []string { return s.record(filepath.Join(dir, strconv.Itoa(n)+".perf")) },
		sampling: s.event(), atLeast: samplingTime, suffix: ".perf", into: "samples",
	}
}

// script returns the command that prints a file of samples.
func (s sampler) script(file string) []string {
	options := profiles.ScriptOptions(s.branches)
	if s.stacks {
		options = profiles.StackOptions()
	}
	// --force reads a file that another user recorded.
	return append([]string{s.perf, "script", "--force", "-i", file}, options...)
}

// read adds up files of samples. ids, which may be nil, holds build IDs by
// path where the files' events lack them.
func (s sampler) read(
	ctx context.Context,
	c *cell,
	ids map[string]string,
	files ...string,
) (*profiles.Recording, error) {
	r := new(profiles.Recording)
	add := r.ReadScript
	if s.stacks {
		add = r.ReadStacks
	}
	for _, file := range files {
		_, text, err := c.Run(ctx, s.script(file)...)
		if err == nil {
			err = add(strings.NewReader(text), ids)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the samples in %s: %w", filepath.Base(file), err)
		}
	}
	return r, nil
}

// samplesOf picks the samples of one binary: by build ID where both have one, and
// otherwise by the name that it ran under.
func samplesOf(r *profiles.Recording, im driver.Image) (files []*profiles.Samples) {
	id := profiles.BuildID(im.Path)
	for _, file := range r.Files {
		lacksID := id == "" || file.BuildID == ""
		if profiles.SameBuildID(id, file.BuildID) || lacksID && filepath.Base(file.Path) == im.Name {
			files = append(files, file)
		}
	}
	return files
}

// countSamples returns how many samples fell in some images.
func countSamples(r *profiles.Recording, images []driver.Image) (count uint64) {
	for _, im := range images {
		for _, file := range samplesOf(r, im) {
			count += file.Count
		}
	}
	return count
}
