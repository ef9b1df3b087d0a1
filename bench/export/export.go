//go:build linux

// Package export writes a cell's build as a script that needs no optbench, and proves the script by running it. The
// cell's driver and stages supply the parts of the script in a [kit.Kit].
package export

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// The folders of an export that this package fills itself.
const (
	measuredDir = "measured"
	sourcesDir  = "sources"
)

// Options say where an export goes.
type Options struct {
	// To is the export's folder. The session should omit its [Folder.Paths] from the workload's files.
	To *Folder
	// Runs lists the files of stored runs, the newest last. They are searched for a run that measured this build.
	Runs []string
}

// Write builds a cell, or takes it from the cache, and exports it. A script that does not
// reproduce the build is written all the same, and is no error: the record says so.
func Write(ctx context.Context, s *bench.Session, cell matrix.Cell, o Options) (e *results.Export, err error) {
	err = s.Locked(ctx, host.Building, func(ctx context.Context) error {
		e, err = write(ctx, s, cell, o)
		return err
	})
	return e, err
}

func write(ctx context.Context, s *bench.Session, cell matrix.Cell, o Options) (*results.Export, error) {
	scratch, err := os.MkdirTemp(s.Builder.Workspace, "export")
	if err != nil {
		return nil, err
	}
	s.Progress.Status("building "+cell.String(), 0, 0, 0)
	built, err := s.Builder.Export(ctx, cell, filepath.Join(scratch, "kit"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cell, err)
	}
	e := describe(cell, built.Kit, o.To.Dir)
	e.MeasuredIn, e.OtherCodeIn = findRun(o.Runs, cell, built.Product)
	if err := complete(ctx, built.Kit, cell.Workload, e); err != nil {
		return nil, err
	}
	t := &trial{Exported: built, scratch: scratch, session: s, timeout: cell.Workload.Measure.BuildTimeout}
	t.secrets = secret.Among(cell.FlagSet.Variables)
	defer t.launcher.Close()
	if e.NamesFolder, err = t.namesFolder(); err != nil {
		return nil, err
	}
	s.Progress.Status("trying "+scriptName+" in a clean copy", 0, 0, 0)
	if e.Failure, err = t.script(ctx); err != nil {
		return nil, err
	}
	e.Reproduced = e.Failure == nil
	if e.Settings, err = chooseSettings(ctx, t, e, o.To); err != nil {
		return nil, err
	}
	return e, errors.Join(built.Kit.Err(), o.To.install(built.Kit.Dir))
}

func describe(cell matrix.Cell, k *kit.Kit, dir string) *results.Export {
	flags := cmdline.Join(slices.Concat(cell.Compiler.Flags, cell.FlagSet.Words()))
	if cell.FlagSet.Control {
		flags = "the control of " + flags
	}
	e := &results.Export{
		Script:      filepath.Join(dir, scriptName),
		Binary:      filepath.Join(dir, measuredDir, k.Images[0].Name),
		Workload:    cell.Workload.Name,
		Variant:     cell.Variant.String(),
		Compiler:    k.Compiler,
		Flags:       secret.HideSettings(flags),
		Program:     k.Program,
		Trains:      k.Training.Possible(),
		Untrainable: k.Training.Obstacle,
		ByFunctions: k.Instrumented,
	}
	for _, setting := range cell.FlagSet.Variables {
		e.Variables = append(e.Variables, secret.HideSettings(cmdline.Join([]string{setting})))
	}
	for _, flag := range k.Outside {
		e.Outside = append(e.Outside, secret.Hide(flag))
	}
	if k.Has(kit.ProfilesDir) {
		e.Profiles = filepath.Join(dir, kit.ProfilesDir)
	}
	if cell.Workload.Files != nil {
		e.Sources = filepath.Join(dir, sourcesDir)
	}
	return e
}

// findRun returns the ID of the newest run that measured this build. If there is none, other is the ID of the newest
// run that measured the cell with other code.
func findRun(files []string, cell matrix.Cell, p build.Product) (measured, other string) {
	// A folder may hold years of runs, and old runs are unlikely to have today's sources.
	const newest = 50
	for _, file := range slices.Backward(files[max(0, len(files)-newest):]) {
		run, _, err := results.Load(file)
		if err != nil {
			continue
		}
		for _, w := range run.Tables {
			c := w.Cell(cell.Variant.String())
			isOurs := slices.ContainsFunc(cell.Workload.Rows, func(row matrix.Row) bool { return row.Name == w.Name })
			switch {
			case !isOurs || c == nil || c.Status != results.OK || w.Rounds == 0:
				// This table did not measure the cell.
			case bench.IsBuildOf(p, c):
				return run.ID, ""
			case other == "":
				other = run.ID
			}
		}
	}
	return "", other
}

// complete adds the files that no driver or stage supplies: the measured images, their functions and the scripts.
func complete(ctx context.Context, k *kit.Kit, w *matrix.Workload, e *results.Export) error {
	var linked []string
	for _, im := range k.Images {
		k.Copy(filepath.Join(measuredDir, im.Name), im.Final)
		linked = append(linked, im.Linked)
	}
	functions, err := listFunctions(ctx, linked...)
	if err != nil {
		return err
	}
	k.Write(filepath.Join(measuredDir, "functions.txt"), functions)
	writeScripts(k, e)
	if w.Files != nil {
		err = os.CopyFS(filepath.Join(k.Dir, sourcesDir), w.Files)
	}
	return errors.Join(err, k.Err())
}

// listFunctions returns what the script's list_functions prints for some programs.
func listFunctions(ctx context.Context, files ...string) (string, error) {
	args := append([]string{"/bin/sh", "-c", commonFunctions + `list_functions "$@"`, "sh"}, files...)
	text, err := toolchain.Ask(ctx, "", toolchain.Environment(), args...)
	if err != nil {
		return "", fmt.Errorf("listing the program's functions with nm: %w", err)
	}
	return strings.TrimPrefix(text+"\n", "\n"), nil
}

// chooseSettings tries the kit's settings in turn, and keeps the first that reproduce the build, or else the last.
func chooseSettings(ctx context.Context, t *trial, e *results.Export, to *Folder) (*results.ExportSettings, error) {
	var chosen *results.ExportSettings
	k := t.Kit
	for _, s := range k.Settings {
		s = withVariables(s, k.Variables)
		t.session.Progress.Status("trying the settings for "+s.System+" in a clean copy", 0, 0, 0)
		k.Write(s.File, s.Text(k.Dir))
		failure, err := t.settings(ctx, s.Use(filepath.Join(k.Dir, s.File)))
		if err != nil {
			return nil, err
		}
		chosen = &results.ExportSettings{
			System: s.System, File: filepath.Join(to.Dir, s.File), Wrapped: s.Wrapped,
			Commands: usage(s, to.absolute), Reproduced: failure == nil, Failure: failure,
		}
		k.Write(s.File, settingsHeader(s, e, chosen.Reproduced)+s.Text(to.absolute))
		if chosen.Reproduced {
			break
		}
	}
	return chosen, nil
}

// withVariables returns settings whose commands start by setting the flag set's variables.
func withVariables(s kit.Settings, variables []string) kit.Settings {
	var first []string
	for _, setting := range variables {
		// These commands run in the project's folder, and outside the script.
		first = append(first, strings.ReplaceAll(setting, kit.Root, kit.Var("PWD")))
	}
	use := s.Use
	s.Use = func(path string) []string { return append(exports(first), use(path)...) }
	return s
}

// usage returns the commands that build with settings in dir, and then check and finish the program.
func usage(s kit.Settings, dir string) []string {
	return append(s.Use(filepath.Join(dir, s.File)), kit.Join(filepath.Join(dir, scriptName), "--finish"))
}

func settingsHeader(s kit.Settings, e *results.Export, reproduced bool) string {
	lines := []string{fmt.Sprintf("%s for %s: %s, %s", e.Variant, s.System, e.Compiler, e.Flags)}
	if s.Wrapped {
		lines = append(lines, "The compiler is a wrapper, which adds the flags of support/flags.sh.")
	}
	if !reproduced {
		lines = append(lines, "When tried, this did NOT make the measured code. Use build.sh.")
	}
	lines = append(lines, "In the project's folder, with /EXPORT for the folder of this file:")
	for _, command := range usage(s, "/EXPORT") {
		lines = append(lines, "  "+command)
	}
	return kit.Comment(lines...)
}
