//go:build linux

// Package golang is the driver of a project whose build runs the go command.
//
// A script takes the place of go on the build's PATH, and adds the cell's flags. An exported
// build uses the same script. Compiled packages stay in Go's own cache, so a cell compiles
// only the packages that its flags affect.
package golang

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// A Driver builds one cell.
type Driver struct {
	*project.Runner
	cell *driver.Cell
}

// New returns the driver of a cell.
func New(c *driver.Cell) (driver.Driver, error) {
	w := c.Workload
	if c.Kind() != driver.Project {
		return nil, toolchain.Skip("go needs a build command, as in {build: go build -o app, binary: app}")
	}
	if len(w.OwnFlags()) > 0 {
		return nil, errors.New("go takes no cflags, cxxflags, fflags or libs; " +
			"set CGO_CFLAGS or CGO_LDFLAGS in the build command")
	}
	if err := checkVariables(c.FlagSet); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("bash"); err != nil {
		return nil, toolchain.Skip("bash is not installed; install the package bash")
	}
	d := &Driver{cell: c}
	d.Runner = project.NewRunner(c, d)
	return d, nil
}

// withSymbols undoes the linker's -s and -w, which change no code.
const withSymbols = "-ldflags=-s=false -w=false"

// Make builds the project by a recipe.
//
// The project's own -s and -w stay, so that the shipped size is measured. Where the recipe needs symbols
// and the program has none, the artifact has a twin with them in [driver.Artifact.WithSymbols].
func (d *Driver) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	annotated := r.Annotated
	needsSymbols := r.KeepSymbols || annotated
	r.KeepSymbols = false
	r.Annotated = false
	a, err := d.Runner.Make(ctx, r)
	if err != nil {
		return nil, withGoError(err)
	}
	return a, d.cell.Do(step.Step{}, func() error {
		built, err := d.complete(a)
		if err != nil {
			return err
		}
		usesOwnProfile := r.Profile == nil && built.OwnProfile != ""
		if needsSymbols || usesOwnProfile {
			if a.WithSymbols, err = d.twin(ctx, r, a, built); err != nil {
				return err
			}
		}
		if usesOwnProfile {
			err = d.noteOwnProfile(a, built)
		}
		if annotated {
			*a = *a.Unstripped()
		}
		return err
	})
}

// complete reads the build's record, and fills in the parts of an artifact that the runner does not know.
func (d *Driver) complete(a *driver.Artifact) (built record, err error) {
	text, err := os.ReadFile(a.Kept(recordName))
	if err == nil {
		err = json.Unmarshal(text, &built)
	}
	if err != nil {
		return built, fmt.Errorf("reading the record of the build: %w", err)
	}
	program, kept := a.Binary, a.Kept
	a.OpenLinker = func(ctx context.Context, dir string, run driver.Runner) (driver.Linker, error) {
		r := replay{built.Link, kept, run}
		return r, r.check(ctx, dir, program)
	}
	a.LocateSource = built.Sources.locator(d.cell)
	a.Incremental = !d.cell.IsTimed()
	return built, nil
}

// twin returns the same code with symbols and debug information, or nil if the artifact has them already.
func (d *Driver) twin(
	ctx context.Context,
	r driver.Recipe,
	a *driver.Artifact,
	built record,
) (*driver.Artifact, error) {
	if hasSymbols(a.Binary) {
		return nil, nil
	}
	twin := a.Clone()
	if !hasSymbols(a.Kept(built.Linked)) {
		err := d.cell.Ledger.Trial(func() (err error) {
			// Go's cache has all that the first build compiled, so there is no need to time this one.
			twin, err = d.Runner.Make(ctx, r.With(withSymbols, "-a=false"))
			if err != nil {
				return err
			}
			built, err = d.complete(twin)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("linking with symbols: %w", err)
		}
	}
	// The project may run strip itself after the link.
	twin.Binary = twin.Kept(built.Linked)
	return twin, nil
}

func hasSymbols(program string) bool {
	info, err := elfinfo.Read(program)
	return err == nil && info.HasSection(".symtab") && info.HasSection(".debug_info")
}

// noteOwnProfile reports how well a project's own profile fits the program, since no stage has checked it.
func (d *Driver) noteOwnProfile(a *driver.Artifact, built record) error {
	file, program := a.Kept(ownProfileName), a.Unstripped().Binary
	in := step.Inputs{Words: []string{"own Go profile", built.OwnProfile}, Files: []string{file, program}}
	var note string
	err := d.cell.Ledger.Trial(func() (err error) {
		note, err = step.Derive(d.cell.Folder, in, nil, func() (string, error) {
			checked, err := CheckProfile(file, program)
			if unfit, ok := errors.AsType[*Unfit](err); ok {
				return fmt.Sprintf("the project's own %s is no PGO for this program: %v", built.OwnProfile, unfit), nil
			} else if err != nil {
				return "", err
			}
			return fmt.Sprintf("built with the project's own %s; %s", built.OwnProfile, checked), nil
		})
		return err
	})
	if err == nil {
		d.cell.Ledger.Note(note)
	}
	return err
}

// Compiler implements [project.Tooling].
func (d *Driver) Compiler(r driver.Recipe) []string {
	return slices.Concat([]string{d.cell.Toolchain.Driver, "build"}, defaultFlags, d.flags(r))
}

// defaultFlags go to a build that does not set them itself. Without -trimpath, a program would
// name the copy in which it was built, and Go's cache could share nothing of it between cells.
var defaultFlags = []string{"-trimpath"}

// flags returns the flags that a recipe puts after the project's own.
func (d *Driver) flags(r driver.Recipe) (flags []string) {
	if d.cell.IsTimed() {
		flags = append(flags, "-a")
	}
	flags = slices.Concat(flags, r.Flags, r.Pad)
	switch {
	case r.Profile != nil:
		flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == NoProfile })
		return append(flags, r.Profile.Options(d.cell, driver.Object{})...)
	case !d.cell.FlagSet.Project && !driver.HasPrefix(flags, "-pgo="):
		// A default.pgo would otherwise make the baseline a PGO build.
		return append(flags, NoProfile)
	}
	return flags
}

// NoProfile is the flag that turns PGO off.
const NoProfile = "-pgo=off"

// Inputs implements [project.Tooling].
func (d *Driver) Inputs(_ context.Context, r driver.Recipe) (step.Inputs, error) {
	c := d.cell
	if err := checkWorkspace(c.Workload); err != nil {
		return step.Inputs{}, err
	}
	in := step.Inputs{
		Words: []string{string(cache.NewKey(goScript, recorderScript, recordVersion))},
		Files: append([]string{c.Toolchain.Driver}, c.Toolchain.Parts...),
		Env:   c.Env(),
	}
	if r.Profile != nil {
		in.Files = append(in.Files, r.Profile.File(c, driver.Object{}))
	}
	return in, nil
}

// checkVariables refuses a flag set that asks for PGO through GOFLAGS, where [NoProfile] would silently win.
func checkVariables(set *matrix.FlagSet) error {
	goFlags, _ := set.Variables.Lookup("GOFLAGS")
	profile := lastValue(Respell(strings.Fields(goFlags)), "-pgo")
	if set.Project || profile == "" || profile == "off" {
		return nil
	}
	return errors.New("GOFLAGS turns on PGO, which this flag set would turn off again; " +
		"start the flag set with project, or write +pgo=FILE")
}

// checkWorkspace refuses a module whose go.work lies above the workload's folder. The copy lacks that
// file, so it would be built with released versions in place of the workspace's other modules.
func checkWorkspace(w *matrix.Workload) error {
	_, inFlagSet := w.Variables.Lookup("GOWORK")
	isChosen := inFlagSet || os.Getenv("GOWORK") != "" || strings.Contains(w.Build.String(), "GOWORK=")
	if isChosen || w.Dir == "" {
		return nil
	}
	for dir := w.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err != nil {
			continue
		}
		if dir == w.Dir {
			break
		}
		return fmt.Errorf("the module belongs to the workspace in %s; make that folder the workload's dir, "+
			"or start the build command with GOWORK=off", dir)
	}
	return nil
}

// IsStale implements [project.Tooling]. The go command compares the content of files, so old products do not mislead
// it.
func (*Driver) IsStale(string, bool) bool { return false }
