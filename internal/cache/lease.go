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

// A lease says that a run or a pruner is at work. It is a folder of the store,
// named after its host. On that host a lock tells whether it is alive, and
// elsewhere the time of its list does.
//
// A run adds to its list what it is about to use, and then waits for pruners to
// leave. A pruner takes its lease, and then reads the lists. Whichever comes
// second sees the other, so nothing in use is removed.
type lease struct {
	// shared is its folder in the store, and local the one with its lock. They
	// are one unless the store is shared.
	shared, local string
	lock          *flock.Flock
	used          map[Key]bool
	ended         chan struct{}
}

const (
	usedFile, lockFile = "used", "lock"

	// Renewing is rare, because it may happen during a measurement.
	renewal = time.Hour
	// Another host's run is dead after runLease, and its pruner after pruneLease.
	runLease, pruneLease = 24 * time.Hour, 5 * time.Minute
)

// leaseName also matches the bare numbers that earlier versions gave.
var leaseName = regexp.MustCompile(`^(?:([0-9a-f]{12})-[A-Z2-7]{8}|\d{6,10})$`)

func (s *Store) newLease(folder string) (*lease, error) {
	name := s.host + "-" + rand.Text()[:8]
	l := &lease{
		shared: s.path(folder, name),
		local:  s.local(workDir, name),
		used:   map[Key]bool{},
		ended:  make(chan struct{}),
	}
	l.lock = flock.New(filepath.Join(l.local, lockFile))
	err := os.Mkdir(l.local, 0o700)
	if err == nil {
		err = l.lock.Lock()
	}
	// Other users' pruners must be able to read the list, and nothing else.
	if err == nil && l.shared == l.local {
		err = os.Chmod(l.local, 0o711)
	} else if err == nil {
		err = os.Mkdir(l.shared, 0o777)
	}
	if err == nil {
		err = l.record("")
	}
	if err != nil {
		return nil, errors.Join(err, l.end())
	}
	go l.renew()
	return l, nil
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

// record closes the list each time, which is when NFS shows it to others.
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
		for ; ; time.Sleep(20 * time.Millisecond) {
			if pruners, _, err := s.listLeases(s.path(pruningDir), pruneLease); err != nil {
				return err
			} else if len(pruners) == 0 {
				break
			}
		}
		for _, key := range keys {
			l.used[key] = true
		}
	}
	return nil
}

// listLeases gives the paths of the leases in a folder.
func (s *Store) listLeases(folder string, term time.Duration) (live, dead []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		m, path := leaseName.FindStringSubmatch(entry.Name()), filepath.Join(folder, entry.Name())
		switch {
		case m == nil || !entry.IsDir():
		case s.isAlive(path, m[1], term):
			live = append(live, path)
		default:
			dead = append(dead, path)
		}
	}
	return live, dead, err
}

func (s *Store) isAlive(path, host string, term time.Duration) bool {
	info, err := os.Stat(filepath.Join(path, usedFile))
	begun := err == nil
	if !begun {
		if info, err = os.Stat(path); err != nil {
			return !errors.Is(err, fs.ErrNotExist)
		}
	}
	age := time.Since(info.ModTime())
	if host != s.host && host != "" {
		return age < term
	}
	if !begun && age < time.Minute {
		// It may not be locked yet.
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
	for folder, term := range map[string]time.Duration{s.path(workDir): runLease, s.local(workDir): runLease, s.path(pruningDir): pruneLease} {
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

// inUse gives the keys that live runs hold, and the count of those runs.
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
		runs, err = runs+1, errors.Join(err, errList)
	}
	return used, runs, err
}
