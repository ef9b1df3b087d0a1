//go:build linux

package slurm

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

// A Stamp says what a run is made of, so that a task can tell whether anything has changed since it was submitted.
type Stamp struct {
	// Inputs is a digest of the matrix and the sources. Commit is empty outside a repository.
	Inputs, Commit string
}

// NewStamp returns the stamp of some inputs at a commit.
func NewStamp(inputs results.Inputs, commit string) Stamp {
	return Stamp{Inputs: inputs.Matrix + "-" + inputs.Sources, Commit: commit}
}

// String spells the stamp as one word, for a task's command line.
func (s Stamp) String() string { return s.Inputs + "@" + s.Commit }

// Check compares a task's stamp with the text of its submitter's stamp.
// If they differ, the task's shard would be refused, but only after all the other tasks had run.
func (s Stamp) Check(submitted string) error {
	inputs, commit, _ := strings.Cut(submitted, "@")
	otherCommit := commit != "" && s.Commit != "" && commit != s.Commit
	if inputs != s.Inputs || otherCommit {
		return errors.New("the sources, the commit or the matrix are not those that were submitted; " +
			"leave them alone until the job ends, in a folder that all nodes share")
	}
	return nil
}

// ShardFiles finds the files of results that a job's tasks have stored.
type ShardFiles struct {
	dir, runID string
	// shards remembers the shard of each file, or 0 for a file of another run.
	shards map[string]int
}

// ShardFiles returns the finder of the job's files in a folder of results.
func (j *Job) ShardFiles(dir string) *ShardFiles {
	return &ShardFiles{dir: dir, runID: j.ID, shards: map[string]int{}}
}

// All lists the files of all shards. It leaves out files that cannot be read, whose shards are reported as missing.
func (s *ShardFiles) All() (paths []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if path := filepath.Join(s.dir, entry.Name()); s.shardOf(path) > 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// shardOf returns the index of a file's shard, or 0 if the file is not the job's.
func (s *ShardFiles) shardOf(path string) int {
	if index, known := s.shards[path]; known || !results.IsStored(path) {
		return index
	}
	h, err := results.ReadHeader(path)
	if err != nil {
		// A task may still be writing the header, so this answer is not remembered.
		return 0
	}
	s.shards[path] = 0
	if h.ShardKey() == s.runID {
		s.shards[path] = h.Shard.Index
	}
	return s.shards[path]
}

// Finished reports whether a shard's results are complete.
func (s *ShardFiles) Finished(shard int) bool {
	return slices.ContainsFunc(s.All(), func(path string) bool {
		if s.shardOf(path) != shard {
			return false
		}
		run, _, err := results.Load(path)
		return err == nil && run.Finished
	})
}

// AllFinished reports whether the shards join into a finished run.
func (s *ShardFiles) AllFinished() bool {
	run, err := results.ReadJoined(s.All())
	return err == nil && run.Finished
}
