//go:build linux

package golang

import (
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/secret"
)

// A record is what the driver keeps of a build, beside its products. It is cached as JSON.
type record struct {
	Link link
	// Linked names the product that is the program as the linker left it.
	Linked  string
	Sources sourceRoots
	// OwnProfile, unless empty, names the profile that the project itself gave the compiler.
	OwnProfile string
}

// recordVersion changes whenever the meaning of a record does.
const recordVersion = "3"

// The names of the products that hold the record, and the project's own profile.
var (
	recordName     = relink.KeptName("go-record")
	ownProfileName = relink.KeptName("go-profile")
)

// Account implements [project.StandIn].
func (s *standIn) Account(_ map[string]time.Time, found *step.Discovery[project.Facts]) error {
	c := s.cell
	program := filepath.Join(c.Home(), found.Facts.Binary)
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return fmt.Errorf("%s is not a Go program", found.Facts.Binary)
	}
	dir, err := findLink(s.records, program)
	if err != nil {
		return err
	}
	built := record{Linked: relink.KeptName("go-linked"), Sources: findSourceRoots(c, found.Seen, s.settings)}
	found.Products[built.Linked] = filepath.Join(dir, "output")
	if built.Link, err = readLink(dir, found.Products); err != nil {
		return fmt.Errorf("keeping the inputs of the link: %w", err)
	}
	found.Facts.LinkTime = built.Link.Time
	theirs, err := readWords(filepath.Join(dir, "given"))
	if err != nil {
		return err
	}
	contested, replaced := overridden(theirs, s.flags)
	found.Facts.Contested = driver.OwnFlags{"": contested}
	found.Facts.Replaced = replaced
	built.OwnProfile, err = s.accountForProfile(s.ownProfile(dir, theirs, built.Sources, info), dir, found)
	if err != nil {
		return err
	}
	text, err := json.Marshal(built)
	if err != nil {
		return err
	}
	found.Products[recordName] = filepath.Join(dir, "record")
	return os.WriteFile(found.Products[recordName], text, 0o666)
}

// accountForProfile records what became of the project's own profile, which has the given name and need not exist.
// If the compiler used the profile, it keeps a copy in dir and returns the name. Otherwise it returns "".
func (s *standIn) accountForProfile(name, dir string, found *step.Discovery[project.Facts]) (string, error) {
	if name == "" {
		return "", nil
	}
	// Under -pgo=off the go command does not look for the file, so tracing would not see it.
	found.Files = append(found.Files, name)
	path := s.locate(name)
	if path == "" {
		return "", nil
	}
	if ours := lastValue(s.flags, "-pgo"); ours == "" || ours == "auto" {
		found.Products[ownProfileName] = filepath.Join(dir, "profile")
		return name, workload.CopyFile(path, found.Products[ownProfileName])
	}
	// A gate must know if a commit changes the profile that the flag set overrides.
	digest, _ := s.cell.Pool.Store.Digest(path)
	found.Facts.Contested[""] = append(found.Facts.Contested[""], string(digest))
	found.Facts.Replaced = append(found.Facts.Replaced, name)
	return "", nil
}

// overridden returns the project's flags that ours set again. Replaced holds only the ones whose values change.
func overridden(theirs, ours []string) (contested, replaced []string) {
	for _, flag := range theirs {
		option := OptionOf(flag)
		// Tags and the options of the compiler and linker are joined. The profile is accounted for by its file.
		isJoined := option == "-tags" || strings.Contains(option, " ")
		isSetAgain := slices.ContainsFunc(ours, func(other string) bool { return OptionOf(other) == option })
		if !isSetAgain || isJoined || option == "-pgo" {
			continue
		}
		contested = append(contested, secret.Hide(flag))
		if !slices.Contains(ours, flag) {
			replaced = append(replaced, secret.Hide(flag))
		}
	}
	return contested, replaced
}

// ownProfile names the profile that the project would be built with if left alone, which need not
// exist. It returns "" if the project turns PGO off. Dir holds the record of its link.
func (s *standIn) ownProfile(dir string, theirs []string, roots sourceRoots, info *buildinfo.BuildInfo) string {
	started, _ := os.ReadFile(filepath.Join(dir, "folder"))
	folder := strings.TrimSuffix(string(started), "\n")
	file := lastValue(theirs, "-pgo")
	switch file {
	case "off":
		return ""
	case "", "auto":
		file = "default.pgo"
		if relative, ok := roots.inProject(info.Path); ok {
			folder = filepath.Join(s.cell.Home(), relative)
		}
	}
	return strings.TrimPrefix(driver.Within(folder, file), s.cell.Home()+"/")
}

// locate returns the path of a file of the project, or "" if there is none. It looks in the copy, because the build
// may have made the file, and in the snapshot, because a large file is copied only if the build opens it.
func (s *standIn) locate(name string) string {
	for _, dir := range []string{s.cell.Home(), s.cell.Tree.Dir} {
		if path := driver.Within(dir, name); s.cell.IsFile(path) {
			return path
		}
	}
	return ""
}

// lastValue returns the value that counts for a flag, or "".
func lastValue(flags []string, name string) (value string) {
	for _, flag := range flags {
		if rest, ok := strings.CutPrefix(flag, name+"="); ok {
			value = rest
		}
	}
	return value
}
