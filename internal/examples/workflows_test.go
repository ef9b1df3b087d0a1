package examples

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestWorkflowsPassActionlint(t *testing.T) {
	testenv.Need(t, "actionlint", "git")
	// As a local action, its inputs and outputs are checked too.
	files := map[string]string{"action.yml": read(t, "../../action.yml")}
	workflows, _ := filepath.Glob("../../examples/ci/*.yml")
	for _, path := range workflows {
		if !strings.Contains(path, "gitlab") {
			local := strings.ReplaceAll(read(t, path), "optbench/optbench@main", "./")
			files[".github/workflows/"+filepath.Base(path)] = local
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
