//go:build linux

package project

import (
	"errors"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/wrapper"
)

// A failedCall is a command that the wrapper ran in place of the one that the build asked for.
type failedCall struct {
	dir  string
	args []string
	// message is the most telling line that it printed.
	message string
}

// resultOf returns the log of a command that ran for a call, and its failure as an error.
func (ic *interceptor) resultOf(c *wrapper.Call, args []string, outcome wrapper.Outcome) (log string, err error) {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	ic.lastCallFailed = !outcome.OK
	if outcome.OK {
		return outcome.Log, nil
	}
	message := toolchain.FirstError(outcome.Log)
	if message == "" {
		lines := strings.Split(strings.TrimSpace(outcome.Log), "\n")
		message = lines[len(lines)-1]
	}
	ic.failed = append(ic.failed, failedCall{c.Dir, args, strings.TrimSuffix(message, "…")})
	return outcome.Log, ErrToolFailed
}

// showCommand adds the compiler's real command to the log of a failed build, since the build prints only the command
// that it asked for. It ignores failed calls that the build recovered from.
func (ic *interceptor) showCommand(err error) {
	failure, ok := errors.AsType[*workload.Failure](err)
	if !ok {
		return
	}
	isInLog := func(call failedCall) bool {
		return call.message != "" && strings.Contains(failure.Log, ic.cell.Tree.Portable(call.message))
	}
	// The first error is the one that the failure gives as its reason.
	i := slices.IndexFunc(ic.failed, isInLog)
	if i < 0 && ic.lastCallFailed {
		i = len(ic.failed) - 1
	}
	if i < 0 {
		return
	}
	call := ic.failed[i]
	heading := "optbench ran the compiler as:"
	if dir, inside := strings.CutPrefix(call.dir, ic.cell.Home()+"/"); inside {
		heading = "optbench ran the compiler in " + dir + " as:"
	}
	failure.ShowCommand(heading, call.args)
}
