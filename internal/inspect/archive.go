package inspect

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/results"
)

func readArchive(r *io.SectionReader, kind results.BinaryKind, dir string) (results.Inspection, error) {
	all := results.Inspection{Kind: kind, Exports: []string{}}
	entries, err := elfinfo.Entries(r)
	if err != nil {
		return all, damaged(err)
	}
	var units []*unit
	for _, e := range entries {
		u, err := readMember(e, dir)
		switch {
		case err != nil:
			return all, fmt.Errorf("member %s: %w", e.Name, err)
		case u != nil:
			u.Path, units = e.Name, append(units, u)
			all.Exports = append(all.Exports, u.Exports...)
		case !strings.HasPrefix(e.Name, "__.SYMDEF"):
			all.Notes = append(all.Notes, "members that are neither ELF nor bitcode are left out")
		}
	}
	var architectures []string
	within := map[string]bool{}
	for _, u := range units {
		maps.Copy(within, u.offered)
		maps.Copy(within, u.defined)
	}
	for i, u := range units {
		// A runtime's members call each other, and are not instrumented for that.
		for name := range u.needed {
			u.needed[name] = u.needed[name] && !within[name]
		}
		u.judge()
		if i == 0 {
			all.Bits = u.Bits
		} else if u.Bits != all.Bits {
			all.Bits = 0
		}
		architectures = append(architectures, u.Architecture)
		all.Compilers, all.Flags = append(all.Compilers, u.Compilers...), append(all.Flags, u.Flags...)
		all.Sections, all.Notes = append(all.Sections, u.Sections...), append(all.Notes, u.Notes...)
	}
	all.Objects, all.Architecture = len(units), strings.Join(distinct(architectures), " and ")
	all.Sections, all.Notes = summed(all.Sections), distinct(all.Notes)
	tidy(&all)
	all.Stripped = ofAny(units, func(u *unit) results.Finding { return u.Stripped })
	all.DebugInfo = ofAny(units, func(u *unit) results.Finding { return u.DebugInfo })
	all.LTO = ofAny(units, func(u *unit) results.Finding { return u.LTO })
	all.PGO = ofAny(units, func(u *unit) results.Finding { return u.PGO })
	all.BOLT = ofAny(units, func(u *unit) results.Finding { return u.BOLT })
	all.Instrumented = ofAny(units, func(u *unit) results.Finding { return u.Instrumented })
	// An object that defines nothing has no symbols to lose.
	if i := slices.IndexFunc(units, func(u *unit) bool { return u.Stripped.Answer == results.No }); i >= 0 {
		all.Stripped = no("its objects have symbols")
	}
	return all, nil
}

func readMember(e elfinfo.Entry, dir string) (*unit, error) {
	if e.Content != nil {
		return readUnit(e.Content)
	}
	if !filepath.IsAbs(e.Name) {
		e.Name = filepath.Join(dir, e.Name)
	}
	return withFile(e.Name, func(r *io.SectionReader) (*unit, error) {
		if e.Within == 0 {
			return readUnit(r)
		}
		entries, err := elfinfo.Entries(r)
		i := slices.IndexFunc(
			entries,
			func(inner elfinfo.Entry) bool { return inner.Header == e.Within && inner.Content != nil },
		)
		if err != nil || i < 0 {
			return nil, errors.New("it has changed since the thin archive was made; make that again")
		}
		return readUnit(entries[i].Content)
	})
}

// ofAny answers yes if any object does, and no only if all do.
func ofAny(units []*unit, of func(*unit) results.Finding) results.Finding {
	for _, answer := range []results.Answer{results.Yes, results.CannotTell, results.No} {
		these := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return of(u).Answer != answer })
		if len(these) == 0 {
			continue
		} else if len(these) == len(units) {
			return results.Finding{
				Answer:   answer,
				Evidence: fmt.Sprintf("every object, such as %s: %s", these[0].Path, of(these[0]).Evidence),
			}
		}
		return results.Finding{
			Answer: answer,
			Evidence: fmt.Sprintf(
				"%d of %d objects, such as %s: %s",
				len(these),
				len(units),
				these[0].Path,
				of(these[0]).Evidence,
			),
		}
	}
	return unknown("it holds no objects")
}
