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
			u.Path = e.Name
			units = append(units, u)
		// BSD's symbol index is a member like any other.
		case !strings.HasPrefix(e.Name, "__.SYMDEF"):
			all.Notes = append(all.Notes, results.InspectionNote{Kind: results.MembersSkipped})
		}
	}
	dropInternalNeeds(units)
	for _, u := range units {
		u.judge()
	}
	mergeLists(&all, units)
	mergeFindings(&all, units)
	return all, nil
}

// dropInternalNeeds forgets that a member needs a symbol if another member defines it.
// The members of a runtime call each other, which does not make them instrumented.
func dropInternalNeeds(units []*unit) {
	defined := map[string]bool{}
	for _, u := range units {
		maps.Copy(defined, u.offered)
		maps.Copy(defined, u.defined)
	}
	for _, u := range units {
		maps.DeleteFunc(u.needed, func(name string, _ bool) bool { return defined[name] })
	}
}

func mergeLists(all *results.Inspection, units []*unit) {
	var architectures []string
	for i, u := range units {
		if i == 0 {
			all.Bits = u.Bits
		} else if u.Bits != all.Bits {
			all.Bits = 0
		}
		architectures = append(architectures, u.Architecture)
		all.Exports = append(all.Exports, u.Exports...)
		all.Compilers = append(all.Compilers, u.Compilers...)
		all.Flags = append(all.Flags, u.Flags...)
		all.Sections = append(all.Sections, u.Sections...)
		all.Notes = append(all.Notes, u.Notes...)
	}
	all.Objects = len(units)
	all.Architecture = strings.Join(distinct(architectures), " and ")
	all.Sections = summed(all.Sections)
	all.Notes = distinct(all.Notes)
	tidy(all)
}

func mergeFindings(all *results.Inspection, units []*unit) {
	all.Stripped = ofAny(units, func(u *unit) results.Fact { return u.Stripped })
	all.DebugInfo = ofAny(units, func(u *unit) results.Fact { return u.DebugInfo })
	all.LTO = ofAny(units, func(u *unit) results.Fact { return u.LTO })
	all.PGO = ofAny(units, func(u *unit) results.Fact { return u.PGO })
	all.BOLT = ofAny(units, func(u *unit) results.Fact { return u.BOLT })
	all.Instrumented = ofAny(units, func(u *unit) results.Fact { return u.Instrumented })
	// An object that defines nothing has no symbols, so one such object does not make the archive stripped.
	if slices.ContainsFunc(units, func(u *unit) bool { return u.Stripped.Answer == results.No }) {
		all.Stripped = no(results.ByObjectSymbols)
	}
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
		i := slices.IndexFunc(entries, func(inner elfinfo.Entry) bool {
			return inner.Header == e.Within && inner.Content != nil
		})
		if err != nil || i < 0 {
			return nil, errors.New("it has changed since the thin archive was made; make that again")
		}
		return readUnit(entries[i].Content)
	})
}

// ofAny answers yes if any object does, and no only if all do.
func ofAny(units []*unit, finding func(*unit) results.Fact) results.Fact {
	for _, answer := range []results.Answer{results.Yes, results.CannotTell, results.No} {
		agreeing := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return finding(u).Answer != answer })
		if len(agreeing) > 0 {
			f := finding(agreeing[0])
			f.Evidence.Object = agreeing[0].Path
			f.Evidence.Objects = len(agreeing)
			return f
		}
	}
	return unknown(results.ByNoObjects)
}
