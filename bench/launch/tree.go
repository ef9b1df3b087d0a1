//go:build linux

package launch

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A family finds the descendants of this process.
type family struct {
	// unrelated holds the IDs of the other processes, which need not be read again. This process is a
	// subreaper, so a process that is not its descendant can never become one.
	unrelated map[int]bool
}

// members returns the descendants, each after its parent.
func (f *family) members() []procfs.ProcStat {
	procs, _ := procfs.AllProcs()
	children := map[int][]procfs.ProcStat{}
	unrelated := map[int]bool{}
	for _, p := range procs {
		unrelated[p.PID] = true
		if f.unrelated[p.PID] {
			continue
		}
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	members := children[os.Getpid()]
	for i := 0; i < len(members); i++ {
		delete(unrelated, members[i].PID)
		members = append(members, children[members[i].PID]...)
	}
	f.unrelated = unrelated
	return members
}

func killDescendants() {
	for _, p := range new(family).members() {
		_ = unix.Kill(p.PID, unix.SIGKILL)
	}
}

// signalProgram serves [Launcher.Signal]. SIGKILL goes to every descendant except the timer, which must
// live to report. Another signal goes to the first descendant that executes target, or else to the first of all.
func signalProgram(signal unix.Signal, target string) {
	members := slices.DeleteFunc(new(family).members(), isTimer)
	if signal != unix.SIGKILL && len(members) > 0 {
		found := slices.IndexFunc(members, func(p procfs.ProcStat) bool { return executes(p.PID, target) })
		members = members[max(0, found):][:1]
	}
	for _, p := range members {
		_ = unix.Kill(p.PID, signal)
	}
}

// isTimer reports whether a process is the fork of the server that waits for the program.
func isTimer(p procfs.ProcStat) bool { return p.Comm == self().Comm && p.PPID == os.Getpid() }

// executes reports whether a process executes the file at a path.
func executes(pid int, path string) bool {
	wanted, errWanted := os.Stat(path)
	executable, err := os.Stat("/proc/" + strconv.Itoa(pid) + "/exe")
	return errWanted == nil && err == nil && os.SameFile(executable, wanted)
}

var self = sync.OnceValue(func() procfs.ProcStat {
	p, _ := procfs.Self()
	stat, _ := p.Stat()
	return stat
})

// reapAll ends every remaining descendant, and reports whether any was alive.
func reapAll() (alive bool) {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return alive
		case pid == 0:
			alive = true
			killDescendants()
			time.Sleep(time.Millisecond)
		}
	}
}

const censusPeriod = 2 * time.Millisecond

// A census samples how many of our descendants' threads are ready to run.
// Unlike CPU time over wall time, that does not shrink on a busy host.
type census struct {
	family
	samples []int
}

func (c *census) count() {
	ready := 0
	for _, p := range c.members() {
		if p.PPID == os.Getpid() {
			// This is the timer, or an orphan that the server has adopted.
			continue
		}
		threads, _ := procfs.AllThreads(p.PID)
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && stat.State == "R" {
				ready++
			}
		}
	}
	if ready > 0 {
		c.samples = append(c.samples, ready)
	}
}

// parallelism returns the 95th percentile of the counts of ready threads. The highest count is always left out,
// because it may have caught a parent just after it forked.
func (c *census) parallelism() int {
	skip := max(1, len(c.samples)/20)
	if len(c.samples) <= skip {
		return 1
	}
	slices.Sort(c.samples)
	return c.samples[len(c.samples)-1-skip]
}
