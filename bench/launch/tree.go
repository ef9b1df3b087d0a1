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

// A family finds our descendants. It remembers strangers, which as a
// subreaper's non-descendants can never become kin, to spare reading them again.
type family struct{ strangers map[int]bool }

func (f *family) members() []procfs.ProcStat {
	procs, _ := procfs.AllProcs()
	children := map[int][]procfs.ProcStat{}
	strangers := map[int]bool{}
	for _, p := range procs {
		strangers[p.PID] = true
		if f.strangers[p.PID] {
			continue
		}
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	members := children[os.Getpid()]
	for i := 0; i < len(members); i++ {
		delete(strangers, members[i].PID)
		members = append(members, children[members[i].PID]...)
	}
	f.strangers = strangers
	return members
}

func killDescendants() {
	for _, p := range new(family).members() {
		_ = unix.Kill(p.PID, unix.SIGKILL)
	}
}

// signalProgram serves [Launcher.Signal]. Nothing is spared SIGKILL but the
// timer, which must live to report.
func signalProgram(signal unix.Signal, target string) {
	members := slices.DeleteFunc(
		new(family).members(),
		func(p procfs.ProcStat) bool { return p.Comm == self().Comm && p.PPID == os.Getpid() },
	)
	wanted, _ := os.Stat(target)
	first := max(0, slices.IndexFunc(members, func(p procfs.ProcStat) bool {
		executable, err := os.Stat("/proc/" + strconv.Itoa(p.PID) + "/exe")
		return err == nil && wanted != nil && os.SameFile(executable, wanted)
	}))
	for i, p := range members {
		if i == first || signal == unix.SIGKILL {
			_ = unix.Kill(p.PID, signal)
		}
	}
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
		threads, _ := procfs.AllThreads(p.PID)
		for _, thread := range threads {
			if stat, err := thread.Stat(); err == nil && stat.State == "R" && p.PPID != os.Getpid() {
				ready++
			}
		}
	}
	if ready > 0 {
		c.samples = append(c.samples, ready)
	}
}

// parallelism is the most threads that were ready in over a twentieth of the
// samples. One sample alone may have caught a parent just after it forked.
func (c *census) parallelism() int {
	skip := max(1, len(c.samples)/20)
	if len(c.samples) <= skip {
		return 1
	}
	slices.Sort(c.samples)
	return c.samples[len(c.samples)-1-skip]
}
