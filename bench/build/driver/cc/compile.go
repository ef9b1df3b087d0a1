//go:build linux

// Package cc compiles one source or runs one link with gcc or clang, and
// gathers the evidence of it. The drivers decide what to run, and how.
package cc

import (
	"context"
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// ProfileFor returns the profile with which a source in a language is compiled, or nil.
func ProfileFor(r driver.Recipe, language matrix.Language) driver.Profile {
	if language == matrix.Assembly {
		return nil
	}
	return r.Profile
}

// A Compilation is one run of the compiler on one source.
type Compilation struct {
	// Dir is the folder in which the compiler runs.
	Dir string
	// Profile is the profile that the command uses, or nil.
	Profile driver.Profile
	// Annotated says that the command asks for remarks.
	Annotated bool
	// Run executes the command, and returns all that it printed.
	Run func() (log string, err error)
}

// Compile makes an object, and fills in what the compiler and the file say of it.
func (cc *Compiler) Compile(o *driver.Object, how Compilation) (err error) {
	c := cc.cell
	if p, ok := how.Profile.(driver.Placer); ok {
		if err := p.Place(c, *o); err != nil {
			return err
		}
	}
	log, err := how.Run()
	if err != nil {
		return err
	}
	if how.Profile != nil {
		if o.Use, err = how.Profile.Use(c, *o, log); err != nil {
			return err
		}
	}
	if how.Annotated {
		o.Remarks = ReadRemarks(c, how.Dir, log)
	}
	o.IR = holdsIR(c.Path(o.Name))
	o.Hidden = countHidden(c.Path(o.Name))
	return nil
}

func holdsIR(path string) bool {
	if elfinfo.IsBitcode(path) {
		return true
	}
	info, err := elfinfo.Read(path)
	return err == nil && (info.HasSection(".gnu.lto_") || info.HasSection(".llvm.lto"))
}

// countHidden counts the hidden symbols that an object defines.
func countHidden(path string) (n int) {
	linkage, _ := elfinfo.ReadLinkage(path)
	for _, s := range linkage.Symbols {
		if elf.ST_VISIBILITY(s.Other) == elf.STV_HIDDEN {
			n++
		}
	}
	return n
}

// CompileText compiles text as a source file called name, and returns the object's path in the tree.
func CompileText(ctx context.Context, c *driver.Cell, flags []string, name, text string) (string, error) {
	source := filepath.Join(c.Out, name)
	output := strings.TrimSuffix(source, filepath.Ext(source)) + ".o"
	command := append([]string{c.Toolchain.Driver}, flags...)
	s := step.Step{
		Argv:    slices.Concat(command, []string{"-c", source, "-o", output}),
		Inputs:  []string{source},
		Outputs: []string{output},
	}
	return output, c.Do(s, func() error {
		p, err := askPlan(ctx, c, command, filepath.Ext(name))
		if err != nil {
			return err
		}
		in := p.And(step.Inputs{Words: append(slices.Clip(s.Argv), text)})
		entry, hit, err := step.Discover(c.Folder, in, func() (found step.Discovery[step.Cost], err error) {
			if err := c.Write(source, text); err != nil {
				return found, err
			}
			observer := c.Tracing.Observer()
			found.Facts, _, err = c.RunTool(ctx, step.Tool{Args: s.Argv, Observer: observer})
			found.Seen, found.Products = c.Tracing.Observation(
				observer,
				nil,
			), map[string]string{
				step.ProductFile: output,
			}
			return found, err
		})
		if err != nil {
			return err
		}
		c.Ledger.Account(entry.Facts, !hit)
		return c.Place(entry.Path(step.ProductFile), output)
	})
}
