//go:build linux

package workload

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
)

// A Failure is an error that gives a cell its status.
type Failure struct {
	Status results.Status
	Reason string
	// Log is the end of what the failed step printed.
	Log string
	// Signal is the one that ended the step, or a program that its shell ran, or 0.
	Signal syscall.Signal
}

func (f *Failure) Error() string { return f.Reason }

// ShowCommand ends the log with a heading and a command that a shell can run. A report cuts
// long lines short, so the command is folded.
func (f *Failure) ShowCommand(heading string, args []string) {
	const width = 300
	lines := []string{heading}
	line := " "
	for _, arg := range args {
		word := cmdline.Join([]string{arg})
		if len(line) > 1 && len(line)+len(word) > width {
			lines = append(lines, line+` \`)
			line = " "
		}
		line += " " + word
	}
	f.Log = strings.TrimPrefix(f.Log+"\n"+strings.Join(append(lines, line), "\n"), "\n")
}

// AsFailure gives any error a status. Its reason keeps the words that were
// wrapped around it.
func AsFailure(err error) Failure {
	failure := Failure{Status: results.Failed}
	if f, ok := errors.AsType[*Failure](err); ok {
		failure = *f
	}
	failure.Reason = err.Error()
	return failure
}

// maxLog is the most that is kept of a log.
const maxLog = 1 << 20

// Outcome is nil for a process that succeeded, and otherwise a [*Failure]
// with what it printed.
func Outcome(spec launch.Spec, result launch.Result) error {
	err := result.Err()
	if err == nil {
		return nil
	}
	f := &Failure{Status: results.Failed, Reason: err.Error(), Log: tail(spec.Stderr), Signal: signalOf(result.Status)}
	if f.Log == "" {
		f.Log = tail(spec.Stdout)
	}
	if result.End == launch.Flooded || result.End == launch.DiskFull {
		// The next program needs the room.
		_, _ = os.Truncate(spec.Stdout, 0), os.Truncate(spec.Stderr, 0)
	}
	if result.End == launch.Exited && f.Signal == syscall.SIGKILL {
		f.Reason += "; the usual cause is that memory ran out, which `dmesg` would show"
	}
	if errors.Is(err, launch.ErrTimeout) {
		f.Status, f.Reason = results.Timeout, fmt.Sprintf("timed out after %v", spec.Timeout.Round(time.Millisecond))
	}
	if f.Signal == syscall.SIGILL {
		f.Reason += "; this CPU lacks an instruction that the flags allow, so lower -march or give the compiler an exec emulator, " +
			"or else the program reached a trap"
	}
	return f
}

func signalOf(status syscall.WaitStatus) syscall.Signal {
	// A shell adds the signal's number to this.
	const signalled = 128
	if status.Signaled() {
		return status.Signal()
	}
	return syscall.Signal(max(0, status.ExitStatus()-signalled))
}

func tail(path string) string { return tailOf(path, maxLog) }

func tailOf(path string, size int64) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	// A shorter file stays at its start.
	_, _ = f.Seek(-size, io.SeekEnd)
	text, _ := io.ReadAll(f)
	return strings.TrimRight(string(text), " \t\r\n")
}
