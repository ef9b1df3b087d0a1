//go:build linux

package cache

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/optbench/optbench/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openOn opens dir as a host with a disk of its own would, so that no lock is
// seen by another. With no disk, dir is local.
func openOn(t *testing.T, dir, disk string) *Store {
	t.Helper()
	t.Setenv(ScratchVariable, disk)
	s, err := Open(dir)
	check(t, err)
	return s
}

func begin(t *testing.T, s *Store) *Workspace {
	t.Helper()
	w, err := s.NewWorkspace()
	check(t, err)
	return w
}

const fileSize = 64 << 10

func content(name string) string { return strings.Repeat(name, fileSize/len(name)) }

func put(w *Workspace, name string) (Entry[string], error) {
	path := filepath.Join(w.Dir, name)
	if err := os.WriteFile(path, []byte(content(name)), 0o666); err != nil {
		return Entry[string]{}, err
	}
	return Put(w.store, NewKey(name), name, map[string]string{"file": path})
}

// fill stores a file for each name, each a day after the one before.
func fill(t *testing.T, s *Store, names ...string) {
	t.Helper()
	w := begin(t, s)
	for i, name := range names {
		_, err := put(w, name)
		check(t, err)
		check(
			t,
			os.Chtimes(s.path(notesDir, string(NewKey(name))), time.Time{}, time.Now().AddDate(0, 0, i-len(names))),
		)
	}
	check(t, w.Remove())
}

func expectHeld(t *testing.T, s *Store, want string) {
	t.Helper()
	got := ""
	for name := range strings.SplitSeq("abcdef", "") {
		if _, ok := Get[string](s, NewKey(name)); ok {
			got += name
		}
	}
	if got != want {
		t.Errorf("the store holds %q, want %q", got, want)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestOnlyAbandonedWorkspacesAreSwept(t *testing.T) {
	dir := t.TempDir()
	here, there := openOn(t, dir, ""), openOn(t, dir, t.TempDir())
	live, killed, distant, silent := begin(t, here), begin(t, here), begin(t, there), begin(t, there)
	check(t, killed.lease.lock.Unlock())
	for _, w := range []*Workspace{live, silent} {
		check(t, os.Chtimes(filepath.Join(w.lease.shared, usedFile), time.Time{}, time.Now().Add(-2*runLease)))
	}
	begin(t, here)
	if got := fmt.Sprint(
		exists(live.Dir),
		exists(killed.Dir),
		exists(distant.lease.shared),
		exists(silent.lease.shared),
	); got != "true false true false" {
		t.Errorf("of a live and a killed run here, and a live and a silent one elsewhere, these remain: %s", got)
	}
}

func TestPruningTakesTheLongestUnusedFirst(t *testing.T) {
	s := openOn(t, t.TempDir(), "")
	fill(t, s, "a", "b", "c", "d", "e")
	Get[string](s, NewKey("a"))
	would, err := s.Prune(Pruning{Size: 4.5 * fileSize, DryRun: true})
	check(t, err)
	freed, err := s.Prune(Pruning{Size: 4.5 * fileSize})
	if check(t, err); freed != would || freed < fileSize {
		t.Errorf("freed %d bytes, after a dry run said %d", freed, would)
	}
	_, err = s.Prune(Pruning{Size: NoLimit, Before: time.Now().Add(-60 * time.Hour)})
	check(t, err)
	expectHeld(t, s, "ade")
}

func TestARunKeepsTheLimitButNotAtItsOwnCost(t *testing.T) {
	s := openOn(t, t.TempDir(), "")
	fill(t, s, "a", "b", "c")
	check(t, s.SetLimit(fileSize))
	fill(t, s, "d", "e")
	expectHeld(t, s, "de")
}

func TestPruningLeavesWhatIsInUseOrNotOurs(t *testing.T) {
	dir := t.TempDir()
	here, there := openOn(t, dir, ""), openOn(t, dir, t.TempDir())
	fill(t, here, "a", "b", "c", "d")
	foreign := map[string]string{}
	for _, name := range []string{
		"notes.txt", "optbench-entries/README", "optbench-notes/abc", "optbench-work/mine/lock",
		"optbench-logs/mine/x.log", "optbench-trees/mine/x",
		"optbench-logs/2020-01-01T000000.000Z-abcd/mine.txt", "optbench-entries/" + string(NewKey("folder")) + "/x",
	} {
		foreign[name] = "not ours"
	}
	testenv.Write(t, dir, foreign)
	ours := []string{"optbench-logs/2020-01-01T000000.000Z-abcd/cell.log", "optbench-trees/0123456789/files/x"}
	testenv.Write(t, dir, map[string]string{ours[0]: "", ours[1]: ""})
	near, far := begin(t, here), begin(t, there)
	Get[string](here, NewKey("a"))
	Get[string](there, NewKey("b"))
	pruner := openOn(t, dir, "")
	_, err := pruner.Prune(Pruning{})
	check(t, err)
	expectHeld(t, pruner, "ab")

	check(t, near.Remove())
	check(t, far.Remove())
	_, err = pruner.Prune(Pruning{Before: time.Now()})
	check(t, err)
	expectHeld(t, pruner, "")
	for name := range foreign {
		if !exists(filepath.Join(dir, name)) {
			t.Errorf("%s was removed", name)
		}
	}
	for _, name := range ours {
		if exists(filepath.Join(dir, name)) {
			t.Errorf("%s was left", name)
		}
	}
}

func TestManyHostsWriteAndPruneAtOnce(t *testing.T) {
	dir := t.TempDir()
	var writers, pruners sync.WaitGroup
	for host := range uint64(6) {
		s, random := openOn(t, dir, t.TempDir()), rand.New(rand.NewPCG(host, 0))
		writers.Go(func() {
			for range 25 {
				if err := useSome(s, random); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	pruner, done, total := openOn(t, dir, t.TempDir()), make(chan struct{}), int64(0)
	pruners.Go(func() {
		for ended := false; !ended; {
			select {
			case <-done:
				ended = true
			case <-time.After(2 * time.Millisecond):
			}
			freed, err := pruner.Prune(Pruning{})
			if total += freed; err != nil {
				t.Error(err)
			}
		}
	})
	writers.Wait()
	close(done)
	if pruners.Wait(); total == 0 {
		t.Error("nothing was ever pruned")
	}
}

// useSome is a short run, which reads its files only at its end.
func useSome(s *Store, random *rand.Rand) error {
	w, err := s.NewWorkspace()
	if err != nil {
		return err
	}
	var entries []Entry[string]
	for range 3 {
		name := fmt.Sprint(10 + random.IntN(30))
		e, ok := Get[string](s, NewKey(name))
		if !ok {
			if e, err = put(w, name); err != nil {
				return err
			}
		}
		entries = append(entries, e)
	}
	for _, e := range entries {
		if text, err := os.ReadFile(e.Path("file")); string(text) != content(e.Facts) {
			return fmt.Errorf("%s has %d bytes while in use: %w", e.Facts, len(text), err)
		}
	}
	return w.Remove()
}

func TestADamagedFileIsAMissAndIsReplaced(t *testing.T) {
	s := openOn(t, t.TempDir(), t.TempDir())
	fill(t, s, "a")
	e, _ := Get[string](s, NewKey("a"))
	check(t, os.Chmod(e.Path("file"), 0o644))
	check(t, os.Truncate(e.Path("file"), 10))
	expectHeld(t, s, "")
	fill(t, s, "a")
	expectHeld(t, s, "a")
}

func TestAFailedClaimLeavesTheTreeFree(t *testing.T) {
	// Not even root can remove a path that ends in a dot.
	dir := t.TempDir() + "/."
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	for range 2 {
		release, err := ClaimTree(ctx, dir)
		if err == nil || errors.Is(err, context.DeadlineExceeded) || release != nil {
			t.Fatalf("got %v, want the failure to empty the tree, and no claim", err)
		}
	}
}

func TestKeysKeepTheirPartsApart(t *testing.T) {
	if NewKey("ab", "c") == NewKey("a", "bc") || NewKey("") == NewKey() {
		t.Error("different lists share a key")
	}
}
