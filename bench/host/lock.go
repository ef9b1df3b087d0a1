//go:build linux

package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// LockVariable names the environment variable that moves the host's lock file.
const LockVariable = "OPTBENCH_LOCK"

// An Activity is what a run does with the host.
type Activity int

// Any number of runs may build at once. One that measures has the host alone.
const (
	Building Activity = iota
	Measuring
)

// Lock waits until the host is free for an activity. If it has to wait, it first calls waiting with a description
// of the holder, which may be "". The lock ends when unlock is called, or with the process.
func Lock(ctx context.Context, a Activity, waiting func(holder string)) (unlock func(), err error) {
	// TMPDIR may differ between users and jobs, so it is not followed.
	path := cmp.Or(os.Getenv(LockVariable), "/tmp/optbench.lock")
	// Linux refuses O_CREAT on another user's file in /tmp, so creating the file is a separate step that may fail.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_ = f.Chmod(0o644)
		_ = f.Close()
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	try, wait := lock.TryRLock, lock.TryRLockContext
	if a == Measuring {
		try, wait = lock.TryLock, lock.TryLockContext
	}
	locked, err := try()
	if err == nil && !locked {
		waiting(holderOf(path))
		const poll = 200 * time.Millisecond
		_, err = wait(ctx, poll)
	}
	if err != nil {
		return nil, fmt.Errorf("locking the host: %w; %s names another lock file", err, LockVariable)
	}
	return func() { _ = lock.Unlock() }, nil
}
