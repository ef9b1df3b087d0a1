//go:build linux

package cache

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// A lease says that a run or a pruner is at work. It is a folder of the store, named after its host, with a list
// of the keys in use. On its own host, a lock tells whether the lease is alive. Other hosts go by the modification
// time of the list.
//
// A run adds keys to its list before it uses them, and then waits for pruners to
// leave. A pruner takes its lease, and then reads the lists. Whichever comes
// second sees the other, so nothing in use is removed.
type lease struct {
	// shared is the lease's folder in the store, and local is the folder with its lock. They are the same folder
	// unless the store is shared with other hosts.
	shared, local string
	lock          *flock.Flock
	used          map[Key]bool
	ended         chan struct{}
}

const (
	usedFile, lockFile = "used", "lock"

	// renewal is the time between two updates of a list's time. It is long, because an update may happen during a
	// measurement.
	renewal = time.Hour
	// Without a renewal, another host's run counts as dead after runLease, and its pruner after pruneLease.
	runLease, pruneLease = 24 * time.Hour, 5 * time.Minute
)

// leaseName matches the name of a lease's folder, and captures its host. It also matches the bare numbers that
// earlier versions used, so that their abandoned workspaces are removed too.
var leaseName = regexp.MustCompile(`^(?:([0-9a-f]{12})-[A-Z2-7]{8}|\d{6,10})$`)

// newLease takes a lease in one of the store's folders, workDir or pruningDir.
func (s *Store) newLease(folder string) (*lease, error) {
	name := s.host + "-" + rand.Text()[:8]
	l := &lease{
		shared: s.path(folder, name),
		local:  s.local(workDir, name),
		lock:   flock.New(s.local(workDir, name, lockFile)),
		used:   map[Key]bool{},
		ended:  make(chan struct{}),
	}
	if err := l.begin(); err != nil {
		return nil, errors.Join(err, l.end())
	}
	go l.renew()
	return l, nil
}

// begin creates the lease's folders, its lock and its empty list.
func (l *lease) begin() error {
	if err := os.Mkdir(l.local, 0o700); err != nil {
		return err
	}
	if err := l.lock.Lock(); err != nil {
		return err
	}
	if l.shared == l.local {
		// Other users' pruners must be able to read the list, and nothing else.
		if err := os.Chmod(l.local, 0o711); err != nil {
			return err
		}
	}
	return l.record("")
}

func (l *lease) renew() {
	for {
		select {
		case <-l.ended:
			return
		case <-time.After(renewal):
			_ = unix.Utimes(filepath.Join(l.shared, usedFile), nil)
		}
	}
}

// record appends lines to the list. It closes the file each time, because only then does NFS show the lines to
// other hosts.
func (l *lease) record(lines string) error {
	if err := os.MkdirAll(l.shared, 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(l.shared, usedFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(lines)
	return errors.Join(err, f.Close())
}

func (l *lease) end() error {
	close(l.ended)
	return errors.Join(RemoveAll(l.shared), RemoveAll(l.local), l.lock.Unlock())
}

// use keeps keys from being pruned while the store's leases last.
func (s *Store) use(keys []Key) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.leases {
		var lines strings.Builder
		for _, key := range keys {
			if !l.used[key] {
				lines.WriteString(string(key) + "\n")
			}
		}
		if lines.Len() == 0 {
			continue
		}
		if err := l.record(lines.String()); err != nil {
			return err
		}
		if err := s.awaitPruners(); err != nil {
			return err
		}
		for _, key := range keys {
			l.used[key] = true
		}
	}
	return nil
}

// awaitPruners waits until no pruner is at work.
func (s *Store) awaitPruners() error {
	const poll = 20 * time.Millisecond
	for {
		pruners, _, err := s.listLeases(s.path(pruningDir), pruneLease)
		if err != nil || len(pruners) == 0 {
			return err
		}
		time.Sleep(poll)
	}
}

// listLeases returns the paths of the leases in a folder. Term is how long they last without a renewal.
func (s *Store) listLeases(folder string, term time.Duration) (live, dead []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		match := leaseName.FindStringSubmatch(entry.Name())
		if match == nil || !entry.IsDir() {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if s.isAlive(path, match[1], term) {
			live = append(live, path)
		} else {
			dead = append(dead, path)
		}
	}
	return live, dead, err
}

func (s *Store) isAlive(path, host string, term time.Duration) bool {
	info, err := os.Stat(filepath.Join(path, usedFile))
	begun := err == nil
	if !begun {
		info, err = os.Stat(path)
		if err != nil {
			return !errors.Is(err, fs.ErrNotExist)
		}
	}
	age := time.Since(info.ModTime())
	if host != s.host && host != "" {
		return age < term
	}
	if !begun && age < time.Minute {
		// The lease is being taken, and may not be locked yet.
		return true
	}
	lock := flock.New(s.local(workDir, filepath.Base(path), lockFile), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Unlock() }()
	free, err := lock.TryRLock()
	if err != nil {
		// Another user's lock may be closed to us.
		return !errors.Is(err, fs.ErrNotExist) && age < term
	}
	return !free
}

// sweep removes what killed runs left.
func (s *Store) sweep() error {
	terms := map[string]time.Duration{
		s.path(workDir):    runLease,
		s.local(workDir):   runLease,
		s.path(pruningDir): pruneLease,
	}
	for folder, term := range terms {
		_, dead, err := s.listLeases(folder, term)
		if err != nil {
			return err
		}
		for _, path := range dead {
			_ = RemoveAll(path)
		}
	}
	return nil
}

// inUse returns the keys that live runs hold, and the count of those runs.
func (s *Store) inUse() (used map[Key]bool, runs int, err error) {
	live, _, err := s.listLeases(s.path(workDir), runLease)
	used = map[Key]bool{}
	for _, path := range live {
		text, errList := os.ReadFile(filepath.Join(path, usedFile))
		if errors.Is(errList, fs.ErrNotExist) {
			continue
		}
		for key := range strings.FieldsSeq(string(text)) {
			used[Key(key)] = true
		}
		runs++
		err = errors.Join(err, errList)
	}
	return used, runs, err
}
