//go:build linux

package cargo

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/secret"
)

var errBypassed = errors.New("the build must call cargo or rustc by name, and leave the variable RUSTC as it is")

// Account implements [project.StandIn].
func (s *standIn) Account(_ map[string]time.Time, found *step.Discovery[project.Facts]) error {
	facts := &found.Facts
	binary := filepath.Join(s.cell.Home(), facts.Binary)
	program := s.programAt(binary)
	if program == nil {
		return fmt.Errorf("%s was not compiled with the cell's flags: %w", facts.Binary, errBypassed)
	}
	crates, err := s.cratesOf(program)
	if err != nil {
		return err
	}
	if err := s.describeCrates(program, crates, facts); err != nil {
		return err
	}
	maps.DeleteFunc(found.Products, func(name, _ string) bool {
		return name != facts.Binary && intermediate.MatchString(name)
	})
	// The first line is for [ReadLinkPlan]. The plan repeats the flags, and is kept in the cache.
	facts.LinkPlan = lastOf(program.command, "-Clto") + "\n"
	record := relink.Record{Obstacle: "rustc does not link it through cc, gcc or clang"}
	if l := program.link; l != nil {
		facts.LinkPlan += secret.Hide(l.Plan)
		facts.LinkTime = l.time
		record = l.RecordFor(binary)
	}
	facts.Records = map[string]relink.Record{"": record}
	maps.Copy(found.Products, s.keeper.Files(record))
	return nil
}

// programAt returns the crate whose code is in a file, or nil.
// It goes by content, since cargo copies and renames programs.
func (s *standIn) programAt(path string) *crate {
	code := elfinfo.CodeDigest(path)
	for _, output := range slices.Sorted(maps.Keys(s.crates)) {
		if made := s.crates[output]; made.code != "" && made.code == code {
			return made
		}
	}
	return nil
}

// cratesOf lists a program's own crate, and then all that are linked into it.
func (s *standIn) cratesOf(program *crate) ([]*crate, error) {
	crates := []*crate{program}
	seen := map[string]bool{}
	for next := 0; next < len(crates); next++ {
		for _, output := range crates[next].dependencies() {
			dependency := s.crates[output]
			if dependency == nil {
				return nil, fmt.Errorf("%s was not compiled by this build: %w", filepath.Base(output), errBypassed)
			}
			if !seen[output] && !dependency.runsInBuild() {
				crates = append(crates, dependency)
			}
			seen[output] = true
		}
	}
	return crates, nil
}

// describeCrates adds the crates to the facts as objects, the program's own
// first, and says which of them got the flags.
func (s *standIn) describeCrates(program *crate, crates []*crate, facts *project.Facts) error {
	facts.Contested = driver.OwnFlags{}
	var unoptimised []string
	for _, made := range crates {
		source := strings.TrimPrefix(made.source(), s.cell.Home()+"/")
		object := project.Object{Source: source, Name: made.name(), Traits: driver.Traits{Use: made.use}}
		facts.Objects = append(facts.Objects, object)
		facts.Remarks = append(facts.Remarks, made.remarks...)
		facts.Replaced = append(facts.Replaced, made.replaced...)
		facts.Contested[source] = s.edits.contested(made.unit)
		if made.servesBuild() {
			unoptimised = append(unoptimised, made.name())
		}
	}
	// This flag only prepares a library for the LTO that the program's own flag asks for.
	facts.Replaced, _ = driver.Patterns{"-Clinker-plugin-lto"}.Remove(facts.Replaced)
	facts.Replaced = slices.Compact(slices.Sorted(slices.Values(facts.Replaced)))
	for i, flag := range facts.Replaced {
		facts.Replaced[i] = secret.Hide(flag)
	}
	slices.Sort(unoptimised)
	switch {
	case len(s.driver.Compiler(s.recipe)) == 1:
		// There were no flags to give.
	case unoptimised == nil:
		facts.Notes = append(facts.Notes, "every crate but the standard library was compiled with the flag set")
	case lastOf(program.args, "-Copt-level") == "":
		return errors.New("the project's release profile has opt-level 0, so its libraries cannot be told from those " +
			"of its build scripts; set a level for it, as with CARGO_PROFILE_RELEASE_OPT_LEVEL=1")
	default:
		note := "left at the project's own opt-level 0, without the flag set: " + cmdline.Join(unoptimised)
		facts.Notes = append(facts.Notes, note)
	}
	return nil
}

// A LinkPlan says how a program's own crate was linked.
type LinkPlan struct {
	// LTO is the flag that decided that, such as [FatLTO], or is empty.
	LTO string
	// Seen says that the call of the linker was recorded. HasCore says that the linker was given the precompiled
	// library core, which LTO would have absorbed.
	Seen, HasCore bool
}

// ReadLinkPlan reads the link plan of an artifact that this driver made.
func ReadLinkPlan(a *driver.Artifact) LinkPlan {
	lto, plan, _ := strings.Cut(a.LinkPlan, "\n")
	return LinkPlan{LTO: lto, Seen: plan != "", HasCore: strings.Contains(plan, "/libcore-")}
}
