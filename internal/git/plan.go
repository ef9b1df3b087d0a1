package git

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// A plan says what a copy of one module's commit holds.
type plan struct {
	module module
	// entries holds the commit's entries that the copy has. The maps below are keyed by the same paths.
	entries tree
	// attributes holds the commit's .gitattributes, which apply even where the copy lacks them.
	attributes tree
	// contents replace the pointers of LFS.
	contents map[string]contents
	// gaps holds the reason for each entry that could not be fetched.
	gaps map[string]string
	// submodules holds a plan for each submodule that is not left empty.
	submodules map[string]*plan
}

// A planner plans a copy that is as sparse and as complete as the working tree, and fetches what the copy needs.
type planner struct {
	// root and commit belong to the top repository, even while a submodule is planned.
	root, commit string
	store        store
	// scratch is a folder for the planner's own files.
	scratch string
}

// name returns a path as the repository has it.
func (p *planner) name(path string) string { return strings.TrimPrefix(path, p.root+"/") }

// plan plans the copy of one module's commit, given the commit's entries.
func (p *planner) plan(ctx context.Context, m module, commit string, entries tree) (*plan, error) {
	var working index
	if m.checkedOut {
		var err error
		if working, err = readIndex(ctx, m.command()); err != nil {
			return nil, err
		}
	}
	leftOut, err := m.leftOut(ctx, entries, working, p.scratch)
	if err != nil {
		return nil, err
	}
	result := &plan{
		module: m, entries: tree{}, attributes: tree{},
		contents: map[string]contents{}, gaps: map[string]string{}, submodules: map[string]*plan{},
	}
	for name, e := range entries {
		if !leftOut[name] {
			result.entries[name] = e
		}
		if isAttributes(name) {
			result.attributes[name] = e
		}
	}
	p.matchEmptySubmodules(ctx, result, working)
	if err := p.gatherBlobs(ctx, result, commit); err != nil {
		return nil, err
	}
	if err := p.gatherContents(ctx, result, commit, working); err != nil {
		return nil, err
	}
	for _, name := range result.entries.submodules() {
		if err := p.planSubmodule(ctx, result, commit, name, working); err != nil {
			return nil, err
		}
	}
	return result, ctx.Err()
}

func isAttributes(name string) bool { return path.Base(name) == ".gitattributes" }

// matchEmptySubmodules makes a gap of each folder that has since become a submodule which is not checked out.
func (p *planner) matchEmptySubmodules(ctx context.Context, result *plan, working index) {
	m := result.module
	for _, folder := range working.entries.submodules() {
		if _, ok := m.checkedOutAt(ctx, folder); ok {
			continue
		}
		count := len(result.entries)
		maps.DeleteFunc(result.entries, func(name string, _ entry) bool { return strings.HasPrefix(name, folder+"/") })
		if len(result.entries) < count {
			maps.DeleteFunc(result.attributes, func(name string, _ entry) bool {
				return strings.HasPrefix(name, folder+"/")
			})
			result.entries[folder] = working.entries[folder]
			result.gaps[folder] = fmt.Sprintf("%s has the files of %s, but in the working tree it is a submodule that "+
				"is not checked out; run `git submodule update --init --recursive`",
				Short(p.commit), p.name(m.path(folder)))
		}
	}
}

// gatherBlobs fetches the files that a partial clone lacks.
func (p *planner) gatherBlobs(ctx context.Context, result *plan, commit string) error {
	m := result.module
	missing, err := m.missing(ctx, commit)
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, entries := range []tree{result.entries, result.attributes} {
		for name, e := range entries {
			// Attributes that lie outside the checkout are fetched only from the top folder.
			if _, has := result.entries[name]; missing[e.id] && (has || path.Dir(name) == ".") {
				wanted[e.id] = true
			}
		}
	}
	var failure error
	if len(wanted) > 0 {
		failure = p.store.fetch(ctx, m, slices.Sorted(maps.Keys(wanted)), "fetch")
		if missing, err = m.missing(ctx, commit); err != nil {
			return err
		}
	}
	for name, e := range result.entries {
		if missing[e.id] {
			what := "its version of " + p.name(m.path(name)) + " in this partial clone"
			result.gaps[name] = p.notHere(what, failure, m, "fetch", "origin", e.id)
		}
	}
	maps.DeleteFunc(result.attributes, func(_ string, e entry) bool { return missing[e.id] })
	return nil
}

// missing returns the ids of a commit's blobs that are not here.
func (m module) missing(ctx context.Context, commit string) (map[string]bool, error) {
	out, err := m.git(ctx, "rev-list", "--objects", "--quiet", "--missing=print", commit+"^{tree}", "--")
	ids := map[string]bool{}
	for line := range strings.Lines(out) {
		if id, ok := strings.CutPrefix(line, "?"); ok {
			ids[strings.TrimSpace(id)] = true
		}
	}
	return ids, err
}

func (p *planner) planSubmodule(ctx context.Context, parent *plan, commit, name string, working index) error {
	sub := parent.module.submodule(ctx, commit, name)
	wanted := parent.entries[name].id
	if !sub.checkedOut && parent.module.skipsSubmodule(ctx, name, working) {
		return nil
	}
	entries, err := p.store.tree(ctx, sub, wanted)
	if err != nil {
		what := "commit " + Short(wanted) + " of the submodule " + p.name(sub.root)
		parent.gaps[name] = p.notHere(what, err, sub, "fetch", "origin", wanted)
		return nil
	}
	parent.submodules[name], err = p.plan(ctx, sub, wanted, entries)
	return err
}

// skipsSubmodule reports whether the user has chosen not to check out a submodule. If the working tree no longer
// has a submodule at that path, it reports whether all the other submodules are skipped.
func (m module) skipsSubmodule(ctx context.Context, name string, working index) bool {
	if working.entries[name].mode == gitlink {
		return true
	}
	others := working.entries.submodules()
	return len(others) > 0 && !exists(m.path(name)) && !slices.ContainsFunc(others, func(other string) bool {
		_, ok := m.checkedOutAt(ctx, other)
		return ok
	})
}

// allGaps lists the plan's gaps, including the gaps of its submodules.
func (p *plan) allGaps() (gaps []Gap) {
	for name, reason := range p.gaps {
		gaps = append(gaps, Gap{Path: p.module.path(name), Reason: reason})
	}
	for _, sub := range p.submodules {
		gaps = append(gaps, sub.allGaps()...)
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return strings.Compare(a.Path, b.Path) })
	return gaps
}
