//go:build linux

package golang

import (
	"debug/buildinfo"
	"encoding/json"
	"errors"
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

// A record is what the driver keeps of a build, beside its products. It survives JSON.
type record struct {
	Link link
	// Linked names the product that is the program as the linker left it.
	Linked  string
	Sources sourceRoots
	// OwnProfile, unless empty, names the profile that the project itself gave the compiler.
	OwnProfile string
}

// recordVersion changes whenever the meaning of a record does.
const recordVersion = "2"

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
	found.Facts.Replaced = s.replaced(theirs)
	contested := slices.Clone(found.Facts.Replaced)
	name := s.ownProfile(dir, theirs, built.Sources, info)
	if name != "" {
		// Under -pgo=off the go command does not look for it.
		found.Files = append(found.Files, name)
	}
	if own := s.locate(name); own != "" {
		if ours := lastValue(s.flags, "-pgo"); ours == "" || ours == "auto" {
			built.OwnProfile, found.Products[ownProfileName] = name, filepath.Join(dir, "profile")
			err = workload.CopyFile(own, found.Products[ownProfileName])
		} else {
			// A gate must know if a change touches the profile that the flag set hides.
			digest, _ := c.Pool.Store.Digest(own)
			found.Facts.Replaced, contested = append(found.Facts.Replaced, name), append(contested, string(digest))
		}
	}
	found.Facts.Contested = driver.OwnFlags{"": contested}
	text, errJSON := json.Marshal(built)
	found.Products[recordName] = filepath.Join(dir, "record")
	return errors.Join(err, errJSON, os.WriteFile(found.Products[recordName], text, 0o666))
}

// replaced gives the project's flags that the flag set sets to something else.
func (s *standIn) replaced(theirs []string) (flags []string) {
	for _, flag := range theirs {
		option := OptionOf(flag)
		isOverruled := slices.ContainsFunc(s.flags, func(ours string) bool { return OptionOf(ours) == option })
		// Tags are joined, and a profile is named by its file.
		if isOverruled && option != "-tags" && option != "-pgo" && !slices.Contains(s.flags, flag) &&
			!strings.Contains(option, " ") {
			flags = append(flags, secret.Hide(flag))
		}
	}
	return flags
}

// ownProfile names the profile that the project would be built with if left alone, which need not
// exist. It gives "" if the project turns PGO off. Dir holds the record of its link.
func (s *standIn) ownProfile(dir string, theirs []string, roots sourceRoots, info *buildinfo.BuildInfo) string {
	started, _ := os.ReadFile(filepath.Join(dir, "folder"))
	folder, file := strings.TrimSuffix(string(started), "\n"), lastValue(theirs, "-pgo")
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

// locate gives the path of a file of the project, or "" if there is none. The
// build may have made it, and a large one comes into the copy only if the build opens it.
func (s *standIn) locate(name string) string {
	for _, dir := range []string{s.cell.Home(), s.cell.Tree.Dir} {
		if path := driver.Within(dir, name); s.cell.IsFile(path) {
			return path
		}
	}
	return ""
}

// lastValue gives the value that counts for a flag, or "".
func lastValue(flags []string, name string) (value string) {
	for _, flag := range flags {
		if rest, ok := strings.CutPrefix(flag, name+"="); ok {
			value = rest
		}
	}
	return value
}
