//go:build linux

package project

import (
	"slices"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
)

// Facts is what the cache keeps with the products of a project's build.
type Facts struct {
	Cost                step.Cost
	LinkTime            time.Duration
	LinkPlan, LinkTrace string
	Objects             []Object
	// Binary is the program's path. Under libtool it is not the path that the workload names.
	Binary string
	// Links holds the target of each symbolic link that the build made.
	Links map[string]string
	// Code names the products that are ELF files. Libraries names the ones that the program loads.
	Code, Libraries []string
	// Records holds the link of the program, under "", and of each library.
	Records map[string]relink.Record
	// Replaced holds the project's own flags that the flag set overrode.
	Replaced  []string
	Contested driver.OwnFlags
	// Exemptions is the policy that fits the program's objects.
	Exemptions exemptionPolicy
	// Unproven is the value of [driver.Artifact.Unproven].
	Unproven bool
	Notes    []string
	Remarks  []driver.Remark `json:",omitempty"`
}

// An Object is a compiled source, as the cache keeps it.
type Object struct {
	// Name is the object's path in the folder.
	Source, Name string
	Traits       driver.Traits
}

func artifactOf(entry cache.Entry[Facts]) *driver.Artifact {
	f := entry.Facts
	a := &driver.Artifact{
		Binary: entry.Path(f.Binary), Name: f.Binary, Files: map[string]workload.File{}, Libraries: f.Libraries,
		LinkPlan: f.LinkPlan, LinkTrace: f.LinkTrace, LinkTime: f.LinkTime, Remarks: f.Remarks,
		Links: f.Records, Kept: entry.Path, Unproven: f.Unproven,
	}
	for name := range entry.Files {
		if name != f.Binary && !relink.IsKept(name) {
			a.Files[name] = workload.File{Path: entry.Path(name), Code: slices.Contains(f.Code, name)}
		}
	}
	for name, target := range f.Links {
		a.Files[name] = workload.File{Link: target}
	}
	for _, o := range f.Objects {
		a.Objects = append(a.Objects, driver.Object{Source: o.Source, Name: o.Name, Traits: o.Traits})
	}
	return a
}
