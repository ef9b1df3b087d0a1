//go:build linux

// Package cache stores build products under a digest of all that went into them.
package cache

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/fspath"
)

// A Key is a SHA-256 digest in hex.
type Key string

// NewKey digests a list of strings.
func NewKey(parts ...string) Key {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return Key(hex.EncodeToString(h.Sum(nil)))
}

// A Store is a cache folder. Many processes may use it at once, on many hosts. It never relies on a lock between
// hosts, since network mounts often only pretend to lock.
type Store struct {
	// Dir is absolute.
	Dir string
	// Local holds the folders in which builds and programs run. It is Dir,
	// unless that is shared with other hosts.
	Local string
	// host identifies this host. It is equal among the processes that can see each other's locks in Local.
	host string

	// mu guards leases and grown.
	mu     sync.Mutex
	leases []*lease
	// grown says that something was stored since the store's size was last checked.
	grown bool
}

// These are the folders of a store. Their names on disk start with folderPrefix.
const (
	entriesDir = "entries" // stored files, each named after its digest
	notesDir   = "notes"   // a JSON file for each entry, named after its key
	workDir    = "work"    // the leases and workspaces of runs
	logsDir    = "logs"    // the logs of failures, by run
	treesDir   = "trees"   // the folders in which projects are built
	pruningDir = "pruning" // the leases of pruners
)

// Open opens the store in dir, and creates it if it does not exist.
func Open(dir string) (*Store, error) {
	s, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cache: %w; choose another with --cache", err)
	}
	return s, nil
}

func open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	local, err := localFolder(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{Dir: dir, Local: local}
	for _, folder := range s.Folders() {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
	}
	s.host, err = hostID(s.local(workDir))
	return s, err
}

// Folders lists all that the store owns. Dir may hold other things too.
func (s *Store) Folders() []string {
	return []string{
		s.path(entriesDir),
		s.path(notesDir),
		s.path(workDir),
		s.path(logsDir),
		s.path(pruningDir),
		s.local(workDir),
		s.local(treesDir),
	}
}

// Owns reports whether a path is within one of the store's folders.
func (s *Store) Owns(path string) bool {
	if !strings.Contains(path, "/"+folderPrefix) {
		return false
	}
	return slices.ContainsFunc(s.Folders(), func(folder string) bool { return fspath.Holds(folder, path) })
}

const folderPrefix = "optbench-"

func (s *Store) path(folder string, names ...string) string {
	return filepath.Join(s.Dir, folderPrefix+folder, filepath.Join(names...))
}

func (s *Store) local(folder string, names ...string) string {
	return filepath.Join(s.Local, folderPrefix+folder, filepath.Join(names...))
}

// LogDir is where a run keeps the logs of its failures.
func (s *Store) LogDir(run string) string { return s.path(logsDir, run) }

// TreeDir returns a folder on this host's disk, whose path is the same in every run and on every host. See
// [ClaimTree].
func (s *Store) TreeDir(name string) string { return s.local(treesDir, name) }

// An Entry is a set of files with facts about them. Its files are read-only.
type Entry[T any] struct {
	Facts T
	// Files holds the digest of each file, by name.
	Files map[string]Key

	store *Store
}

// Path returns the place of the named file.
func (e Entry[T]) Path(name string) string { return e.store.path(entriesDir, string(e.Files[name])) }

// keys returns the entry's key and the digests of its files, which a lease must all protect.
func (e Entry[T]) keys(key Key) []Key { return append(slices.Collect(maps.Values(e.Files)), key) }

// Get returns the entry under key. A damaged entry counts as absent. The entry's
// files are safe from pruning until the store's workspaces are removed.
func Get[T any](s *Store, key Key) (Entry[T], bool) {
	note := s.path(notesDir, string(key))
	text, err := os.ReadFile(note)
	if err != nil {
		return Entry[T]{}, false
	}
	e := Entry[T]{store: s}
	if err := json.Unmarshal(text, &e); err != nil {
		return Entry[T]{}, false
	}
	// The files are protected first and checked afterwards, in case a pruner has just removed them.
	if err := s.use(e.keys(key)); err != nil {
		return Entry[T]{}, false
	}
	for name, want := range e.Files {
		if got, err := s.Digest(e.Path(name)); err != nil || got != want {
			return Entry[T]{}, false
		}
	}
	// The note's time tells a pruner when the entry was last used. Nil sets it to now, which is
	// the only time that may be set on another user's file.
	_ = unix.Utimes(note, nil)
	return e, true
}

// Put stores facts and files under key. It moves the files, given by name and
// path, which must be in a [Workspace] or a tree of the store.
func Put[T any](s *Store, key Key, facts T, files map[string]string) (e Entry[T], err error) {
	e = Entry[T]{Facts: facts, Files: map[string]Key{}, store: s}
	for name, path := range files {
		e.Files[name], err = hashFile(path)
		if err != nil {
			return e, err
		}
	}
	if err := s.use(e.keys(key)); err != nil {
		return e, err
	}
	for name, path := range files {
		if err := s.adopt(path, e.Files[name]); err != nil {
			return e, err
		}
	}
	text, err := json.Marshal(e)
	if err != nil {
		return e, err
	}
	s.mu.Lock()
	s.grown = true
	s.mu.Unlock()
	return e, replace(s.path(notesDir, string(key)), text)
}

// pending returns a unique name for a draft, which is renamed to path once it is complete.
func pending(path string) string { return path + "." + rand.Text() }

// replace writes a file atomically. It needs no fsync to be safe from a crash, because Get checks what it reads.
func replace(path string, text []byte) error {
	draft := pending(path)
	if err := os.WriteFile(draft, text, 0o666); err != nil {
		_ = os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

// adopt moves a file into the store, under its digest. An intact file that is already there stays, because on NFS
// a process that is reading a file fails when the file is replaced.
func (s *Store) adopt(path string, digest Key) error {
	at := s.path(entriesDir, string(digest))
	if err := os.Chmod(path, 0o555); err != nil {
		return err
	}
	if there, err := s.Digest(at); err == nil && there == digest {
		return os.Remove(path)
	}
	if s.Local != s.Dir {
		draft := pending(at)
		if err := errors.Join(copyFile(path, draft), os.Remove(path)); err != nil {
			_ = os.Remove(draft)
			return err
		}
		path = draft
	}
	err := os.Link(path, at)
	if errors.Is(err, fs.ErrExist) {
		if there, _ := hashFile(at); there == digest {
			err = nil
		}
	}
	if err == nil {
		return os.Remove(path)
	}
	// What is there is damaged, or the file system has no hard links.
	return os.Rename(path, at)
}

func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}
