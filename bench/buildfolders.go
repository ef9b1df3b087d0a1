//go:build linux

package bench

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/results"
)

// buildFolders locks the folders in which a table's projects were built. While the table is measured, these
// folders link to its sandbox, so no other run may use them. The host's lock is not enough for that, since
// containers may share a cache without sharing the lock.
type buildFolders struct {
	cells    []*builtCell
	releases []func()
	// inLane says that the visit in progress is in a lane, and so does without the folders that its programs ignore.
	inLane bool
}

// buildFolder returns the folder that is locked for a cell, or "" if the cell is not a project or has failed.
func (e *builtCell) buildFolder() string {
	home := e.product.Program.Home
	if home == "" || !e.ok() {
		return ""
	}
	return filepath.Dir(filepath.Dir(home))
}

// toClaim lists the folders that a visit must lock. They are sorted, so that two runs cannot wait for each other.
func (b *buildFolders) toClaim(inLane bool) (folders []string) {
	for _, e := range b.cells {
		isIgnored := inLane && e.ignoresBuildFolder
		if folder := e.buildFolder(); folder != "" && !isIgnored {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func (b *buildFolders) claim(ctx context.Context) {
	for _, folder := range b.toClaim(b.inLane) {
		// What prevents the claim will fail the execution too, and be reported there.
		if release, _ := cache.ClaimTree(ctx, folder); release != nil {
			b.releases = append(b.releases, release)
		}
	}
}

func (b *buildFolders) release() {
	for _, release := range b.releases {
		release()
	}
	b.releases = nil
}

// program returns one of a cell's programs as the visit in progress runs it.
func (b *buildFolders) program(e *builtCell, p workload.Program) workload.Program {
	if b.inLane && e.ignoresBuildFolder {
		p.Home = ""
	}
	return p
}

// markSharableFolders marks the cells that can do without their build folder. A folder links to one
// sandbox at a time, so only then can several tables that were built in it be measured at once.
//
// Either all cells of a folder are marked, or none is. Otherwise one table could hold the folder's lock
// and wait for linking to end, while another table waits for that lock to build a layout.
func markSharableFolders(out *recording, tables []*builtTable) {
	byFolder := map[string][]*builtCell{}
	for _, t := range tables {
		for _, e := range t.builtCells {
			if folder := e.buildFolder(); folder != "" {
				byFolder[folder] = append(byFolder[folder], e)
			}
		}
	}
	for _, cells := range byFolder {
		isInOtherTable := func(e *builtCell) bool { return e.Cell.Workload != cells[0].Cell.Workload }
		if !slices.ContainsFunc(cells, isInOtherTable) {
			continue
		}
		isNeeded := anyNamesItsFolder(cells)
		for _, e := range cells {
			e.ignoresBuildFolder = !isNeeded
			if isNeeded {
				out.note(&out.Run.Table(e.Cell.Workload).Notes, results.Note{Kind: results.TakesTurns})
			}
		}
	}
}

// anyNamesItsFolder reports whether the files of any cell hold the path of its build folder. It reads each build once.
func anyNamesItsFolder(cells []*builtCell) bool {
	examined := map[buildID]bool{}
	for _, e := range cells {
		id := buildOf(e.source)
		if !examined[id] && e.product.Program.NamesHome() {
			return true
		}
		examined[id] = true
	}
	return false
}
