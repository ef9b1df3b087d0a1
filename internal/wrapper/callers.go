//go:build linux

package wrapper

import (
	"bytes"
	"iter"
	"os"
	"strconv"
	"strings"
)

// Callers returns the command lines of the processes that led to the call, from the wrapper's parent
// upwards. It stops short of the server's own process. No command line is empty.
func (c *Call) Callers() iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for pid := parentOf(c.pid); pid > 1 && pid != os.Getpid(); pid = parentOf(pid) {
			text, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
			if err != nil || !yield(strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")) {
				return
			}
		}
	}
}

// parentOf returns 0 for a process that has gone.
func parentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The state and the parent follow the program's name, which is in parentheses and may hold any character.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
