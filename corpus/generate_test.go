package corpus

import (
	"crypto/sha256"
	"io/fs"
	"strings"
	"testing"
)

// shrunk returns w with little enough generated code to compile in a test.
func shrunk(w Program) Program {
	if w.generated == nil {
		return w
	}
	small := *w.generated
	small.files, small.branches = 2, 2
	small.width = map[string]int{"large": 16, "start-up": 136}[w.Name]
	w.generated, w.Sources = &small, append(small.sources(), "main.c")
	return w
}

func digest(t *testing.T, w Program) string {
	t.Helper()
	files, hash := w.Files(), sha256.New()
	for _, name := range append(w.Sources, "generated.h") {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			t.Fatal(err)
		}
		hash.Write(data)
	}
	return string(hash.Sum(nil))
}

func TestGeneratingTwiceGivesTheSameSources(t *testing.T) {
	for _, name := range []string{"large", "start-up"} {
		w, _ := Find(name)
		if first, second := digest(t, w), digest(t, w); first != second {
			t.Errorf("%s has the digests %x and %x", name, first, second)
		}
	}
}

func TestNothingIsGeneratedUntilAFileIsOpened(t *testing.T) {
	allocations := testing.AllocsPerRun(1, func() {
		for _, w := range All() {
			w.Files()
		}
	})
	if allocations > 1000 {
		t.Errorf("All and Files made %v allocations", allocations)
	}
}

func TestEveryGeneratedFunctionHasACaller(t *testing.T) {
	b := blueprint{files: 1, layers: 3, width: 20, branches: 2}
	source := string(b.generate()["part00.c"])
	for layer := range b.layers {
		for rank := range b.width {
			name := functionName(layer, rank)
			if !strings.Contains(source, "= "+name+"(") && !strings.Contains(source, name+",") {
				t.Errorf("%s is neither called nor an entry point", name)
			}
		}
	}
}
