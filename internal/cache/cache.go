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

// A Store is a cache folder. Many processes may use one at once, on many hosts.
// No lock is asked to hold between hosts, since network mounts often fake them.
type Store struct {
	// Dir is absolute.
	Dir string
	// Local holds the folders in which builds and programs run. It is Dir,
	// unless that is shared with other hosts.
	Local string
	// host is equal among the processes that see each other's locks in Local.
	host string
	// digests maps a file's signature to its Key.
	digests sync.Map

	mu     sync.Mutex
	leases []*lease
	// grown says that something was stored.
	grown bool
}

// The folders of a store.
const (
	entriesDir = "entries"
	notesDir   = "notes"
	workDir    = "work"
	logsDir    = "logs"
	treesDir   = "trees"
	pruningDir = "pruning"
)

// Open creates the store in dir if need be.
func Open(dir string) (*Store, error) {
	s := new(Store)
	var err error
	if s.Dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	err = os.MkdirAll(s.Dir, 0o777)
	if err == nil {
		s.Dir, err = filepath.EvalSymlinks(s.Dir)
	}
	if err == nil {
		s.Local, err = localFolder(s.Dir)
	}
	for _, own := range s.Folders() {
		if err == nil {
			err = os.MkdirAll(own, 0o777)
		}
	}
	if err == nil {
		s.host, err = hostID(s.local(workDir))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the cache: %w; choose another with --cache", err)
	}
	return s, nil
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
	return slices.ContainsFunc(s.Folders(), func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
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

// TreeDir is a folder of this host's, whose path is the same in every run and
// on every host. See [ClaimTree].
func (s *Store) TreeDir(name string) string { return s.local(treesDir, name) }

// An Entry is a set of files with facts about them. Its files are read-only.
type Entry[T any] struct {
	Facts T
	// Files gives each file's digest by name.
	Files map[string]Key

	store *Store
}

// Path gives the place of the named file.
func (e Entry[T]) Path(name string) string { return e.store.path(entriesDir, string(e.Files[name])) }

// Get returns the entry under key. One that is damaged counts as absent. Its
// files are safe from pruning until the store's workspaces are removed.
func Get[T any](s *Store, key Key) (Entry[T], bool) {
	e, note := Entry[T]{store: s}, s.path(notesDir, string(key))
	text, err := os.ReadFile(note)
	if err != nil || json.Unmarshal(text, &e) != nil ||
		s.use(append(slices.Collect(maps.Values(e.Files)), key)) != nil {
		return Entry[T]{}, false
	}
	for name, want := range e.Files {
		if got, err := s.Digest(e.Path(name)); err != nil || got != want {
			return Entry[T]{}, false
		}
	}
	// Pruning goes by this time. Only "now" may be set on another user's file.
	_ = unix.Utimes(note, nil)
	return e, true
}

// Put stores facts and files under key. It moves the files, given by name and
// path, which must be in a [Workspace] or a tree of the store.
func Put[T any](s *Store, key Key, facts T, files map[string]string) (e Entry[T], err error) {
	e = Entry[T]{Facts: facts, Files: map[string]Key{}, store: s}
	for name, path := range files {
		if e.Files[name], err = hashFile(path); err != nil {
			return e, err
		}
	}
	if err := s.use(append(slices.Collect(maps.Values(e.Files)), key)); err != nil {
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

// pending names a file that will become path once it is whole.
func pending(path string) string { return path + "." + rand.Text() }

// replace needs no fsync to be safe from a crash, because Get checks what it reads.
func replace(path string, text []byte) error {
	draft := pending(path)
	if err := os.WriteFile(draft, text, 0o666); err != nil {
		_ = os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

// adopt moves a file to the place of its digest. A sound file that is already
// there stays, since NFS fails those who read a file while it is replaced.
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
