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

// sharedFileSystems holds the statfs types of the file systems that several hosts may mount.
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

// localFolder returns the folder in which this host builds and runs programs for the store at dir. That is dir
// itself, unless the store is shared. Each host needs a project's build folder at the same path, and a program
// must not be timed through the network.
func localFolder(dir string) (string, error) {
	base := os.Getenv(ScratchVariable)
	if base == "" {
		var stat unix.Statfs_t
		if err := unix.Statfs(dir, &stat); err != nil {
			return "", err
		}
		if !slices.Contains(sharedFileSystems, uint32(stat.Type)) {
			return dir, nil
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
	if !isOwnFolder(local) {
		return "", fmt.Errorf("%s is not your own folder; %s names another place", local, ScratchVariable)
	}
	return filepath.EvalSymlinks(local)
}

// isOwnFolder reports whether a path is a folder of this user's, and not a link to one.
func isOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}

// hostID returns an ID that is equal for two processes only if they run on one kernel and see the same folder.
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
