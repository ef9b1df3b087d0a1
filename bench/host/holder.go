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

// holderOf describes a process that has locked a file, or gives "" if none can be
// seen, as when it is in another container. Its arguments may hold secrets, so it
// is known by its ID and its folder.
func holderOf(path string) string {
	var stat unix.Stat_t
	locks, err := os.ReadFile("/proc/locks")
	if err != nil || unix.Stat(path, &stat) != nil {
		return ""
	}
	file := fmt.Sprintf("%02x:%02x:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino)
	for line := range strings.Lines(string(locks)) {
		// As in "1: FLOCK  ADVISORY  WRITE 1568 00:2f:32388 0 EOF".
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" || fields[5] != file {
			continue
		}
		if pid, _ := strconv.Atoi(fields[4]); pid > 0 {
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
