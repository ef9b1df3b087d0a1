package fspath

import "testing"

func TestAFolderHoldsItselfAndWhatIsBeneathIt(t *testing.T) {
	for path, want := range map[string]bool{"/a/b": true, "/a/b/c": true, "/a/bc": false, "/a": false, "": false} {
		if got := Holds("/a/b", path); got != want {
			t.Errorf("Holds(/a/b, %q) is %v", path, got)
		}
	}
}
