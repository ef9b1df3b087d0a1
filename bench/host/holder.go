//go:build linux

package host

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// holderOf describes a process that has locked a file. It returns "" if no such process can be seen, as when the
// holder is in another container. The description has the process's ID and working folder, but not its arguments,
// which may hold secrets.
func holderOf(path string) string {
	var stat unix.Stat_t
	locks, err := os.ReadFile("/proc/locks")
	if err != nil || unix.Stat(path, &stat) != nil {
		return ""
	}
	file := fmt.Sprintf("%02x:%02x:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino)
	for line := range strings.Lines(string(locks)) {
		// A line looks like "1: FLOCK  ADVISORY  WRITE 1568 00:2f:32388 0 EOF".
		const kindField, pidField, fileField = 1, 4, 5
		fields := strings.Fields(line)
		if len(fields) <= fileField || fields[kindField] != "FLOCK" || fields[fileField] != file {
			continue
		}
		if pid, _ := strconv.Atoi(fields[pidField]); pid > 0 {
			return describeProcess(pid)
		}
	}
	return ""
}

func describeProcess(pid int) string {
	name := fmt.Sprint("process ", pid)
	process, err := procfs.NewProc(pid)
	if err != nil {
		return name
	}
	// Another user's folder cannot be read.
	if dir, _ := process.Cwd(); dir != "" {
		return name + ", in " + dir
	}
	return name
}
