package cache

import (
	"os"
	"testing"
	"time"
)

func TestOnlyAbandonedWorkspacesAreSwept(t *testing.T) {
	store, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	old := func() *Workspace {
		w, err := store.NewWorkspace()
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(w.Dir, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
		return w
	}
	live, abandoned := old(), old()
	if err := abandoned.lock.Unlock(); err != nil {
		t.Fatal(err)
	}
	old()
	_, errLive := os.Stat(live.Dir)
	_, errAbandoned := os.Stat(abandoned.Dir)
	if errLive != nil || errAbandoned == nil {
		t.Errorf("live: %v; abandoned: %v", errLive, errAbandoned)
	}
	if err := live.Remove(); err != nil {
		t.Error(err)
	}
}

func TestKeysKeepTheirPartsApart(t *testing.T) {
	if NewKey("ab", "c") == NewKey("a", "bc") || NewKey("") == NewKey() {
		t.Error("different lists share a key")
	}
}
