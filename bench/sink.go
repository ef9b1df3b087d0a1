//go:build linux

package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/results"
)

// A Sink is where a run goes as it is measured: [Memory] or a [Folder].
type Sink interface {
	open(s *Session, h results.Header) (*results.Recorder, error)
}

// Memory stores nothing. The run that is returned is all there is.
type Memory struct{}

var _ Sink = Memory{}

func (Memory) open(_ *Session, h results.Header) (*results.Recorder, error) {
	return results.InMemory(h), nil
}

// A Folder stores each run as a file.
type Folder struct {
	Dir string
	// Resume goes on with the last run of the same command, if there is one.
	Resume bool
	// Path is set to the file of the last run that began.
	Path string
}

func (f *Folder) open(s *Session, h results.Header) (recorder *results.Recorder, err error) {
	if f.Resume {
		recorder, err = f.reopen(s, &h)
	}
	if err == nil && recorder == nil {
		recorder, err = results.Create(f.Dir, h)
	}
	switch {
	case errors.Is(err, ErrCannotResume):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("cannot store results: %w; choose another folder with --results", err)
	}
	f.Path = recorder.Path
	return recorder, nil
}

// ErrCannotResume is the error of a run that would continue under other conditions than it began with.
var ErrCannotResume = errors.New("cannot resume")

func cannotResume(path, why string) error {
	return fmt.Errorf("%w %s: %s", ErrCannotResume, path, why)
}

// reopen returns the last run of the same command, or nil if there is none to go on with.
func (f *Folder) reopen(s *Session, now *results.Header) (*results.Recorder, error) {
	files, err := results.Files(f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range slices.Backward(files) {
		ours := filepath.Dir(file.Path) == filepath.Clean(f.Dir) && results.IsStored(file.Path)
		if !ours || !sameCommand(file.Header, now) {
			continue
		}
		// The file may be another host's, so it is checked before it is opened for writing.
		old, _, err := results.Load(file.Path)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCannotResume, err)
		}
		why := obstacle(old, now, s.machine.Allowed)
		if why == "" {
			return resume(s, file.Path)
		}
		if !old.Finished {
			return nil, cannotResume(file.Path, why)
		}
		break
	}
	s.log("nothing to resume, so this is a new run")
	return nil, nil
}

func resume(s *Session, path string) (*results.Recorder, error) {
	recorder, err := results.Reopen(path)
	if err != nil {
		return nil, fmt.Errorf("%w %w", ErrCannotResume, err)
	}
	if recorder.Run.Finished {
		s.log("%s had finished", path)
		return recorder, nil
	}
	rounds := 0
	for _, w := range recorder.Run.Tables {
		rounds += w.Rounds
	}
	s.log("resuming %s; rounds so far: %d", path, rounds)
	return recorder, nil
}

// sameCommand reports whether two headers are of one command on one matrix file,
// whatever has changed in between.
func sameCommand(a, b *results.Header) bool {
	sameShard := a.Shard == b.Shard
	if a.Shard != nil && b.Shard != nil {
		sameShard = a.Shard.String() == b.Shard.String() && a.Shard.RunID == b.Shard.RunID
	}
	sameQuestion := (a.Gate == nil) == (b.Gate == nil) && (a.Claims == nil) == (b.Claims == nil)
	return sameShard && sameQuestion && filepath.Base(a.Matrix) == filepath.Base(b.Matrix)
}

// obstacle says why a run that would start as now cannot go on from old, or returns "".
func obstacle(old *results.Run, now *results.Header, allowedCPUs []int) string {
	switch what := old.Differs(now); {
	case what != "":
		return "it would go on with " + what
	case old.Shard != nil && old.Shard.Split != now.Shard.Split:
		return "the cells would be split otherwise"
	case old.Finished:
		return ""
	case old.Host != now.Host:
		return fmt.Sprintf("it was measured on %s, and this host is %s", old.Host, now.Host)
	case old.Lanes != now.Lanes:
		return fmt.Sprintf("it was measured with --lanes %d, not %d", max(1, old.Lanes), max(1, now.Lanes))
	case old.Version != now.Version || old.Format != results.FormatVersion || old.Plan != now.Plan:
		return "optbench, or the tools that stages need, have changed"
	}
	forbidden := func(cpu int) bool { return !slices.Contains(allowedCPUs, cpu) }
	for _, w := range old.Tables {
		if slices.ContainsFunc(slices.Concat(w.CPUs, w.LoadCPUs), forbidden) {
			const format = "%s was pinned to CPU %s, which this process may not use"
			return fmt.Sprintf(format, w.Name, cpulist.Format(w.CPUs))
		}
	}
	return ""
}
