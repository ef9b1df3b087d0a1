// Package cache stores build products under a digest of all that went into them.
package cache

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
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

// A Store is a cache folder. Many processes may use one at once.
type Store struct {
	// Dir is absolute.
	Dir string
	// digests maps a file's signature to its Key.
	digests sync.Map
}

// The folders of a store.
const (
	entriesDir = "entries"
	notesDir   = "notes"
	workDir    = "work"
	logsDir    = "logs"
	treesDir   = "trees"
)

// Open creates the store in dir if need be.
func Open(dir string) (*Store, error) {
	s := new(Store)
	var err error
	if s.Dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	for _, own := range s.Folders() {
		if err := os.MkdirAll(own, 0o777); err != nil {
			return nil, fmt.Errorf("cannot use the cache: %w; choose another with --cache", err)
		}
	}
	s.Dir, err = filepath.EvalSymlinks(s.Dir)
	return s, err
}

// Folders lists all that the store owns. Dir may hold other things too.
func (s *Store) Folders() []string {
	return []string{s.path(entriesDir), s.path(notesDir), s.path(workDir), s.path(logsDir), s.path(treesDir)}
}

func (s *Store) path(folder string, names ...string) string {
	return filepath.Join(s.Dir, "optbench-"+folder, filepath.Join(names...))
}

// LogDir is where a run keeps the logs of its failures.
func (s *Store) LogDir(run string) string { return s.path(logsDir, run) }

// TreeDir is a folder whose path is the same in every run. See [ClaimTree].
func (s *Store) TreeDir(name string) string { return s.path(treesDir, name) }

// An Entry is a set of files with facts about them. Its files are read-only.
type Entry[T any] struct {
	Facts T
	// Files gives each file's digest by name.
	Files map[string]Key

	store *Store
}

// Path gives the place of the named file.
func (e Entry[T]) Path(name string) string { return e.store.path(entriesDir, string(e.Files[name])) }

// Get returns the entry under key. One that is damaged counts as absent.
func Get[T any](s *Store, key Key) (Entry[T], bool) {
	e := Entry[T]{store: s}
	text, err := os.ReadFile(s.path(notesDir, string(key)))
	if err != nil || json.Unmarshal(text, &e) != nil {
		return Entry[T]{}, false
	}
	for name, want := range e.Files {
		if got, err := s.Digest(e.Path(name)); err != nil || got != want {
			return Entry[T]{}, false
		}
	}
	return e, true
}

// Put stores facts and files under key. It moves the files, given by name and
// path, which must be in a [Workspace] of the store.
func Put[T any](s *Store, key Key, facts T, files map[string]string) (Entry[T], error) {
	e := Entry[T]{Facts: facts, Files: map[string]Key{}, store: s}
	for name, path := range files {
		var err error
		if e.Files[name], err = hashFile(path); err != nil {
			return e, err
		}
		if err := os.Chmod(path, 0o555); err != nil {
			return e, err
		}
		if err := os.Rename(path, e.Path(name)); err != nil {
			return e, err
		}
	}
	text, err := json.Marshal(e)
	if err != nil {
		return e, err
	}
	// Get checks what it reads, so a crash needs no fsync to be safe.
	note := s.path(notesDir, string(key))
	pending := note + "." + rand.Text()
	if err := os.WriteFile(pending, text, 0o666); err != nil {
		return e, errors.Join(err, os.Remove(pending))
	}
	return e, os.Rename(pending, note)
}
