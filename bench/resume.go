//go:build linux

package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/results"
)

// ErrCannotResume marks the refusal to add to a run what would not be like it.
var ErrCannotResume = errors.New("cannot resume")

func cannotResume(path, format string, args ...any) error {
	return fmt.Errorf("%w %s: %s", ErrCannotResume, path, fmt.Sprintf(format, args...))
}

// sameCommand reports whether two headers are of one command on one matrix file,
// whatever has changed in between.
func sameCommand(a, b *results.Header) bool {
	if a.Shard == nil || b.Shard == nil {
		if a.Shard != b.Shard {
			return false
		}
	} else if a.Shard.String() != b.Shard.String() || a.Shard.RunID != b.Shard.RunID {
		return false
	}
	return filepath.Base(a.Matrix) == filepath.Base(b.Matrix) && (a.Gate == nil) == (b.Gate == nil) &&
		(a.Claims == nil) == (b.Claims == nil)
}

// obstacle says why a run that would start as now cannot go on from old, or gives "".
func (r *Run) obstacle(old *results.Run, now *results.Header) string {
	switch what := old.Differs(now); {
	case what != "":
		return "it would go on with " + what
	case old.Shard != nil && old.Shard.Split != now.Shard.Split:
		return "the cells would be split otherwise"
	case old.Finished:
		return ""
	case old.Host != now.Host:
		return fmt.Sprintf("it was measured on %s, and this host is %s", old.Host, now.Host)
	case old.Version != now.Version || old.Plan != now.Plan:
		return "optbench, or the tools that stages need, have changed"
	}
	for _, w := range old.Workloads {
		if slices.ContainsFunc(
			slices.Concat(w.CPUs, w.LoadCPUs),
			func(cpu int) bool { return !slices.Contains(r.machine.Allowed, cpu) },
		) {
			return fmt.Sprintf(
				"%s was pinned to CPU %s, which this process may not use",
				w.Name,
				cpulist.Format(w.CPUs),
			)
		}
	}
	return ""
}

// reopen gives the last run of the same command, or nil if there is none to go on with.
func (r *Run) reopen(now *results.Header) (*results.Recorder, error) {
	files, err := results.Files(r.Results)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, f := range slices.Backward(files) {
		if filepath.Dir(f.Path) != filepath.Clean(r.Results) || !results.IsStored(f.Path) ||
			!sameCommand(f.Header, now) {
			continue
		}
		// Another host's file is not opened for writing unless it will do.
		old, _, err := results.Load(f.Path)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCannotResume, err)
		}
		if why := r.obstacle(old, now); why != "" && old.Finished {
			break
		} else if why != "" {
			return nil, cannotResume(f.Path, "%s", why)
		}
		recorder, err := results.Reopen(f.Path)
		if err != nil {
			return nil, fmt.Errorf("%w %w", ErrCannotResume, err)
		}
		rounds := 0
		for _, w := range recorder.Run.Workloads {
			rounds += w.Rounds
		}
		if r.Seed = old.Seed; old.Finished {
			r.Progress.Log(f.Path + " had finished")
		} else {
			r.Progress.Log(fmt.Sprintf("resuming %s; rounds so far: %d", f.Path, rounds))
		}
		return recorder, nil
	}
	r.Progress.Log("nothing to resume, so this is a new run")
	return nil, nil
}

// builtBefore reports whether e's record is of a build by an earlier process,
// and must stand. One that failed to build gets another try, until rounds begin.
func (r *Run) builtBefore(e *entrant) bool {
	return e.record.Identity != "" || r.recorder.Run.Workload(e.record.Workload).Rounds > 0
}

// adoptBuild gives e its program again, if that is the one that was measured.
func (r *Run) adoptBuild(e *entrant, p build.Product, err error) error {
	c := e.record
	if !e.ok() {
		return nil
	} else if err != nil {
		return cannotResume(r.recorder.Path, "%s no longer builds: %s", e.cell, r.secrets.hide(err.Error()))
	}
	// An old revision may have been marked as reading other files.
	if now := identity(p); c.Identity != now && c.Identity != string(cache.NewKey(now, c.Revision)) {
		return cannotResume(
			r.recorder.Path,
			"%s now builds to other code, so a header, library or tool has changed",
			e.cell,
		)
	}
	e.product = p
	return nil
}

// pickUp readies a measurement for the rounds that its table already has.
func (m *measurement) pickUp() {
	if m.record.Rounds == 0 {
		return
	}
	for _, w := range m.recorder.Run.Workloads {
		if w.Parent == m.record.Name {
			m.reported = append(m.reported, w)
		}
	}
	for _, e := range m.entrants {
		m.earlier += total(e.record.Samples[results.Time])
	}
	m.cutShort = !m.record.Done
}

// lastField gives the entrants of the table's last round.
func (m *measurement) lastField() []*entrant {
	return slices.DeleteFunc(slices.Clone(m.entrants), func(e *entrant) bool {
		return !e.ok() || len(e.record.Samples[results.Time]) < m.record.Rounds
	})
}
