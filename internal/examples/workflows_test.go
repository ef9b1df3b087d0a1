package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestWorkflowsPassActionlint(t *testing.T) {
	testenv.Need(t, "actionlint", "git")
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	// As a local action, its inputs and outputs are checked too.
	files := map[string]string{"action.yml": read("../../action.yml")}
	workflows, _ := filepath.Glob("../../examples/ci/*.yml")
	for _, path := range workflows {
		if !strings.Contains(path, "gitlab") {
			files[".github/workflows/"+filepath.Base(path)] = strings.ReplaceAll(
				read(path),
				"optbench/optbench@main",
				"./",
			)
		}
	}
	if len(files) < 3 {
		t.Fatalf("found only %v", workflows)
	}
	dir := t.TempDir()
	testenv.Write(t, dir, files)
	testenv.Run(t, dir, "git", "init", "--quiet")
	testenv.Run(t, dir, "actionlint")
}
