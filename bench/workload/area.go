//go:build linux

package workload

import (
	"path/filepath"

	"github.com/optbench/optbench/matrix"
)

// A workArea holds what all parts of a sandbox share: the workload, its files, and the folder for their output.
type workArea struct {
	w *matrix.Workload
	// dir is the sandbox's own folder. It holds the copy and everything that commands print.
	dir string
	// files is the folder in which commands run. A reset replaces it with a fresh copy at the same path.
	files *Copy
}

// copyRoot is the folder beneath which the workload's folder is copied.
func (a *workArea) copyRoot() string { return filepath.Join(a.dir, "files") }

// stdout is the file that receives the standard output of the measured command.
func (a *workArea) stdout() string { return filepath.Join(a.dir, "stdout") }

// stderr is the file that receives the standard error of the measured command.
func (a *workArea) stderr() string { return filepath.Join(a.dir, "stderr") }

// hookLog is the file that receives both output streams of a hook.
func (a *workArea) hookLog() string { return filepath.Join(a.dir, "log") }

// serverLog is the file that receives both output streams of a server.
func (a *workArea) serverLog() string { return filepath.Join(a.dir, "server") }

// discardedProfiles is the folder for the profiles that an instrumented program writes outside training.
func (a *workArea) discardedProfiles() string { return filepath.Join(a.dir, "discarded") }

// benchmarkReport is the file or the folder to which a harness writes its results.
func (a *workArea) benchmarkReport() string { return filepath.Join(a.dir, "benchmarks") }

// loaderLogs is the folder in which glibc's loader writes a file for each process.
func (a *workArea) loaderLogs() string { return filepath.Join(a.dir, "loader") }
