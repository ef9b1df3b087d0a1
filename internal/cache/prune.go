//go:build linux

package cache

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/optbench/optbench/results"
)

// Sizes in bytes.
const (
	DefaultLimit = 10 << 30
	NoLimit      = math.MaxInt64
)

const limitFile = "limit"

// ParseSize reads a size such as "20GiB", or "none" for [NoLimit].
func ParseSize(text string) (int64, error) {
	if text = strings.TrimSpace(text); text == "none" {
		return NoLimit, nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size > NoLimit {
		return 0, fmt.Errorf("%q is no size; write one such as 500MB or 20GiB, or none", text)
	}
	return int64(size), nil
}

// Limit returns the size to which runs prune the store. It is kept in the store, so it holds for all its users.
func (s *Store) Limit() (int64, error) {
	text, err := os.ReadFile(s.path(notesDir, limitFile))
	if errors.Is(err, fs.ErrNotExist) {
		return DefaultLimit, nil
	}
	if err != nil {
		return 0, err
	}
	limit, err := ParseSize(string(text))
	if err != nil {
		return 0, fmt.Errorf("%s: %w, with `optbench cache limit`", s.path(notesDir, limitFile), err)
	}
	return limit, nil
}

// SetLimit changes the limit, and removes nothing.
func (s *Store) SetLimit(size int64) error {
	if size == NoLimit {
		return replace(s.path(notesDir, limitFile), []byte("none\n"))
	}
	return replace(s.path(notesDir, limitFile), fmt.Appendln(nil, size))
}

// These match the names that the store gives its files and trees. Nothing with another name is counted or removed.
var (
	storedName = regexp.MustCompile(`^[0-9a-f]{64}(\.[A-Z2-7]{26})?$`)
	treeName   = regexp.MustCompile(`^(bolt-)?[0-9a-f]{10}$`)
)

// An item is a file of the store.
type item struct {
	path string
	size int64
	time time.Time
}

func (it item) key() Key { return Key(filepath.Base(it.path)) }

// isDraft reports whether a note or a stored file still has the name that [pending] gave it.
func (it item) isDraft() bool { return filepath.Ext(it.path) != "" }

// neededFiles returns the digests of the files that a note refers to. A log or a damaged note needs none.
func (it item) neededFiles() []Key {
	if isLog(it.path) {
		return nil
	}
	text, err := os.ReadFile(it.path)
	var note struct{ Files map[string]Key }
	if err != nil || json.Unmarshal(text, &note) != nil {
		return nil
	}
	return slices.Collect(maps.Values(note.Files))
}

// contents is what a store holds.
type contents struct {
	// steps are notes and logs, the longest unused first.
	steps []item
	files map[Key]item
	// drafts are files that are still being written, or that were never finished.
	drafts []item
	size   int64
}

// listItems returns the regular files in a folder whose names pass a test. An item's size is the room that it
// takes on disk.
func listItems(folder string, ours func(name string) bool) (items []item, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && ours(entry.Name()) {
			const blockSize = 512
			size := max(info.Size(), blockSize*info.Sys().(*syscall.Stat_t).Blocks)
			items = append(items, item{filepath.Join(folder, entry.Name()), size, info.ModTime()})
		}
	}
	return items, err
}

func (s *Store) contents() (*contents, error) {
	c := &contents{files: map[Key]item{}}
	notes, errNotes := listItems(s.path(notesDir), storedName.MatchString)
	files, errFiles := listItems(s.path(entriesDir), storedName.MatchString)
	logs, errLogs := s.listLogs()
	for _, it := range slices.Concat(notes, files, logs) {
		c.size += it.size
	}
	for _, note := range notes {
		if note.isDraft() {
			c.drafts = append(c.drafts, note)
		} else {
			c.steps = append(c.steps, note)
		}
	}
	for _, file := range files {
		if file.isDraft() {
			c.drafts = append(c.drafts, file)
		} else {
			c.files[file.key()] = file
		}
	}
	c.steps = append(c.steps, logs...)
	slices.SortFunc(c.steps, func(a, b item) int { return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.path, b.path)) })
	return c, errors.Join(errNotes, errFiles, errLogs)
}

// listLogs returns the logs of all runs.
func (s *Store) listLogs() (logs []item, err error) {
	runs, err := os.ReadDir(s.path(logsDir))
	for _, run := range runs {
		if run.IsDir() && results.IsStored(run.Name()+results.Extension) {
			// Another pruner may have removed the folder meanwhile.
			ofRun, _ := listItems(s.LogDir(run.Name()), isLog)
			logs = append(logs, ofRun...)
		}
	}
	return logs, err
}

func isLog(name string) bool { return filepath.Ext(name) == ".log" }

// Usage describes the store.
func (s *Store) Usage() (u results.CacheUsage, err error) {
	u = results.CacheUsage{Dir: s.Dir}
	if s.Local != s.Dir {
		u.Local = s.Local
	}
	c, errContents := s.contents()
	used, runs, errUsed := s.inUse()
	limit, errLimit := s.Limit()
	u.Size = c.size
	u.Files = len(c.files)
	u.Runs = runs
	if limit != NoLimit {
		u.Limit = &limit
	}
	for key, it := range c.files {
		if used[key] {
			u.InUse += it.size
		}
	}
	if len(c.steps) > 0 {
		u.Oldest = c.steps[0].time.UTC().Truncate(time.Second)
	}
	return u, errors.Join(errContents, errUsed, errLimit)
}

// A Pruning says what to remove: the longest unused first, until the store is
// no larger than Size and holds nothing that was last used before Before.
type Pruning struct {
	Size   int64
	Before time.Time
	// DryRun only counts.
	DryRun bool
}

// keepLimit prunes the store if it is larger than its limit.
func (s *Store) keepLimit() error {
	limit, err := s.Limit()
	if err != nil || limit == NoLimit {
		return err
	}
	c, err := s.contents()
	if err == nil && c.size > limit {
		// Pruning to a tenth below the limit means that the next run need not prune again.
		_, err = s.prune(c, Pruning{Size: limit - limit/10})
	}
	return err
}

// Prune removes what p asks for, except what a run is using. It returns the number of bytes that it freed.
func (s *Store) Prune(p Pruning) (freed int64, err error) {
	if !p.DryRun {
		if err := s.sweep(); err != nil {
			return 0, err
		}
	}
	c, err := s.contents()
	if err != nil {
		return 0, err
	}
	return s.prune(c, p)
}

func (s *Store) prune(c *contents, p Pruning) (freed int64, err error) {
	// Runs wait for a pruner, so the slow reading comes before its lease.
	needs := make([][]Key, len(c.steps))
	// holders counts the references to each file.
	holders := map[Key]int{}
	for i, step := range c.steps {
		needs[i] = step.neededFiles()
		for _, key := range needs[i] {
			holders[key]++
		}
	}
	r := &remover{store: s, dryRun: p.DryRun}
	defer func() { err = errors.Join(err, r.err, r.stop()) }()
	for _, draft := range c.drafts {
		if time.Since(draft.time) > runLease {
			r.remove(draft)
		}
	}
	for key, file := range c.files {
		if holders[key] == 0 {
			r.remove(file)
		}
	}
	for i, step := range c.steps {
		if c.size-r.freed <= p.Size && !step.time.Before(p.Before) {
			break
		}
		if !r.remove(step) {
			continue
		}
		for _, key := range needs[i] {
			holders[key]--
			if file, exists := c.files[key]; exists && holders[key] == 0 {
				r.remove(file)
			}
		}
	}
	if r.begin() && r.runs == 0 && !p.DryRun {
		s.removeTrees()
	}
	return r.freed, nil
}

// A remover deletes, under a lease, what no run is using.
type remover struct {
	store  *Store
	dryRun bool
	// lease was taken at the time since. A dry run takes none.
	lease *lease
	since time.Time
	// used holds the keys that live runs had listed then, and runs counts those runs.
	// If used is nil, the lists could not be read, and nothing is removed.
	used  map[Key]bool
	runs  int
	freed int64
	// err is the first failure.
	err error
}

// begin makes sure that the remover has a recent lease, and reports whether it may remove anything.
// It replaces a lease long before other hosts could take it for dead.
func (r *remover) begin() bool {
	const leaseUse = pruneLease / 5
	if time.Since(r.since) >= leaseUse {
		r.since = time.Now()
		r.used = nil
		r.err = cmp.Or(r.err, r.replaceLease())
	}
	return r.used != nil
}

// replaceLease takes a new lease, and then reads what the runs are using.
func (r *remover) replaceLease() (err error) {
	if err := r.stop(); err != nil {
		return err
	}
	if !r.dryRun {
		r.lease, err = r.store.newLease(pruningDir)
		if err != nil {
			return err
		}
	}
	used, runs, err := r.store.inUse()
	if err != nil {
		return err
	}
	r.used = used
	r.runs = runs
	return nil
}

// stop ends the remover's lease, if it has one.
func (r *remover) stop() error {
	if r.lease == nil {
		return nil
	}
	err := r.lease.end()
	r.lease = nil
	return err
}

// isInUse reports whether a live run may need an item. Runs do not list their logs, so any recent log counts.
func (r *remover) isInUse(it item) bool {
	if isLog(it.path) {
		return r.runs > 0 && time.Since(it.time) < runLease
	}
	return r.used[it.key()]
}

// remove deletes an item unless it is in use, and reports whether it did.
func (r *remover) remove(it item) bool {
	if !r.begin() || r.isInUse(it) {
		return false
	}
	if !r.dryRun {
		if err := os.Remove(it.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			r.err = cmp.Or(r.err, err)
			return false
		}
		if isLog(it.path) {
			// This succeeds once the run's last log is gone.
			_ = os.Remove(filepath.Dir(it.path))
		}
	}
	r.freed += it.size
	return true
}

// removeTrees deletes the build folders that killed runs left on this host.
func (s *Store) removeTrees() {
	entries, _ := os.ReadDir(s.local(treesDir))
	for _, entry := range entries {
		if !entry.IsDir() || !treeName.MatchString(entry.Name()) {
			continue
		}
		dir := s.TreeDir(entry.Name())
		lock := treeLock(dir)
		if locked, _ := lock.TryLock(); locked {
			_ = RemoveAll(dir)
			_ = lock.Unlock()
		}
	}
}
