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

// A Failure is an error that decides the status of a cell.
type Failure struct {
	Status results.Status
	Reason string
	// Log is the end of what the failed step printed.
	Log string
	// Signal is the signal that ended the step, or that ended a program which the step's shell ran. It is 0 if the
	// step ended otherwise.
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

// AsFailure converts any error to a failure. The status comes from a [*Failure] in the error's chain, and is
// "failed" if there is none. The reason is the whole message, with any context that was wrapped around it.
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

// Outcome returns nil for a process that succeeded, and otherwise a [*Failure] with what it printed.
func Outcome(spec launch.Spec, result launch.Result) error {
	err := result.Err()
	if err == nil {
		return nil
	}
	f := &Failure{Status: results.Failed, Reason: err.Error(), Log: tail(spec.Stderr), Signal: signalOf(result.Status)}
	if f.Log == "" {
		f.Log = tail(spec.Stdout)
	}
	switch result.End {
	case launch.Flooded, launch.DiskFull:
		// The next program needs the room.
		_ = os.Truncate(spec.Stdout, 0)
		_ = os.Truncate(spec.Stderr, 0)
	case launch.TimedOut:
		f.Status = results.Timeout
		f.Reason = fmt.Sprintf("timed out after %v", spec.Timeout.Round(time.Millisecond))
	case launch.Exited:
		if f.Signal == syscall.SIGKILL {
			f.Reason += "; the usual cause is that memory ran out, which `dmesg` would show"
		}
	}
	if f.Signal == syscall.SIGILL {
		f.Reason += "; this CPU lacks an instruction that the flags allow, " +
			"so lower -march or give the compiler an exec emulator, or else the program reached a trap"
	}
	return f
}

// signalOf returns the signal that ended a process or that its shell reports, or 0 if there is none.
func signalOf(status syscall.WaitStatus) syscall.Signal {
	if status.Signaled() {
		return status.Signal()
	}
	// A shell exits with 128 plus the number of the signal that ended its command. Linux has 64 signals.
	const shellOffset, lastSignal = 128, 64
	number := status.ExitStatus() - shellOffset
	if number < 1 || number > lastSignal {
		return 0
	}
	return syscall.Signal(number)
}

func tail(path string) string { return tailOf(path, maxLog) }

// tailOf returns at most the last size bytes of a file, without trailing white space. It returns "" if the file
// cannot be read.
func tailOf(path string, size int64) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	// Seeking fails in a shorter file, which is then read from its start.
	_, _ = f.Seek(-size, io.SeekEnd)
	text, _ := io.ReadAll(f)
	return strings.TrimRight(string(text), " \t\r\n")
}
