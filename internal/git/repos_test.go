package git

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// A site is a folder of repositories, with a git that is configured as a new user's.
type site struct {
	*testing.T
	dir string
}

func newSite(t *testing.T) site {
	t.Helper()
	testenv.Need(t, "git", "git-lfs")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	testenv.Write(t, dir, map[string]string{".gitconfig": `
[user]
	name = test
	email = test@example.invalid
[init]
	defaultBranch = main
[protocol "file"]
	allow = always
[uploadpack]
	allowFilter = true
	allowAnySHA1InWant = true
[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
`})
	t.Setenv("HOME", dir)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, ".gitconfig"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	return site{t, dir}
}

// sh runs a script in the site's folder, which is $HOME. In it, `save` commits every file.
func (s site) sh(script string) string {
	s.Helper()
	const save = "save() { git add -A; git commit -qm change; }\n"
	return strings.TrimSpace(testenv.Run(s.T, s.dir, "sh", "-ec", save+script))
}

func (s site) open(name string) *Repo {
	s.Helper()
	r, err := Open(s.Context(), filepath.Join(s.dir, name))
	if err != nil {
		s.Fatal(err)
	}
	return r
}

// files describes each file beneath dir.
func (s site) files(dir string, describe func(path string, info fs.FileInfo) string) map[string]string {
	s.Helper()
	found := map[string]string{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			found[strings.TrimPrefix(path, dir+"/")] = describe(path, info)
		}
		return err
	})
	if err != nil {
		s.Fatal(err)
	}
	return found
}

// leavesAlone fails the test if any file of the repository, .git included, is written by do.
func (s site) leavesAlone(r *Repo, do func()) {
	s.Helper()
	stamp := func(path string, info fs.FileInfo) string {
		text, _ := os.ReadFile(path)
		if strings.HasSuffix(path, ".pack") {
			// git renews a pack's time whenever it reads a sparse index.
			return fmt.Sprint(sha256.Sum256(text))
		}
		return fmt.Sprint(info.ModTime(), sha256.Sum256(text))
	}
	before := s.files(r.Root, stamp)
	do()
	after := s.files(r.Root, stamp)
	all := maps.Clone(before)
	maps.Copy(all, after)
	for name := range all {
		if before[name] != after[name] {
			s.Errorf("%s was written", name)
		}
	}
}
