//go:build linux

package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// ScratchVariable names the environment variable that gives a folder on the
// host's own disk. Setting it marks the cache as shared.
const ScratchVariable = "OPTBENCH_SCRATCH"

// sharedFileSystems holds the statfs types of those that several hosts may mount.
var sharedFileSystems = []uint32{
	0x6969,                         // NFS
	0x517b, 0xff534d42, 0xfe534d42, // SMB
	0x0bd00bd0,             // Lustre
	0x47504653,             // GPFS
	0x19830326,             // BeeGFS
	0xaad7aaea,             // PanFS
	0x00c36400,             // Ceph
	0x5346414f, 0x6b414653, // AFS
	0x01161970, // GFS2
	0x7461636f, // OCFS2
	0x01021997, // 9p
	0x65735546, // FUSE: sshfs, GlusterFS, virtiofs and more
}

// localFolder gives where a host works for the store at dir. On a shared file
// system that is elsewhere: each host needs a project's build folder at the same
// path, and a program must not be timed through the network.
func localFolder(dir string) (string, error) {
	base := os.Getenv(ScratchVariable)
	if base == "" {
		var stat unix.Statfs_t
		if err := unix.Statfs(dir, &stat); err != nil || !slices.Contains(sharedFileSystems, uint32(stat.Type)) {
			return dir, err
		}
		// TMPDIR often differs between jobs, and cached projects remember their folder.
		base = "/var/tmp"
	}
	local, err := filepath.Abs(filepath.Join(base, fmt.Sprintf("optbench-%d-%.8s", os.Getuid(), NewKey(dir))))
	if err == nil {
		err = os.MkdirAll(local, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("a shared cache needs a local folder, which %s may name: %w", ScratchVariable, err)
	}
	if info, err := os.Lstat(
		local,
	); err != nil || !info.IsDir() ||
		int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return "", fmt.Errorf("%s is not your own folder; %s names another place", local, ScratchVariable)
	}
	return filepath.EvalSymlinks(local)
}

// hostID tells a folder of this kernel's from every other.
func hostID(folder string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(folder, &stat); err != nil {
		return "", err
	}
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		name, _ := os.Hostname()
		boot = []byte(name)
	}
	return string(NewKey(string(boot), fmt.Sprint(stat.Dev, stat.Ino))[:12]), nil
}
