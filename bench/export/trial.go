//go:build linux

package export

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/results"
)

// A trial builds with a kit in clean copies, and compares what comes out with optbench's build.
type trial struct {
	build.Exported
	session  *bench.Session
	scratch  string
	timeout  time.Duration
	launcher launch.Launcher
	// secrets holds the flag set's variables that the script leaves for the user to set.
	secrets []string
}

// script tries build.sh. The failure is nil if that made the measured images.
func (t *trial) script(ctx context.Context) (*results.ExportFailure, error) {
	return t.try(ctx, environment(), filepath.Join(t.Kit.Dir, scriptName))
}

// settings tries the commands that use a build system's settings, followed by the script's last steps.
func (t *trial) settings(ctx context.Context, commands []string) (*results.ExportFailure, error) {
	finish := kit.Join(filepath.Join(t.Kit.Dir, scriptName), "--finish")
	script := strings.Join(append(commands, finish), " && ")
	env := append(environment(), "SOURCE_DATE_EPOCH="+toolchain.SourceDate())
	return t.try(ctx, env, "/bin/sh", "-ec", script)
}

// machineVariable matches the variables that say where a machine has its tools and libraries.
var machineVariable = regexp.MustCompile(`^(\w*PATH|\w*HOME|TMPDIR|GO(CACHE|MODCACHE|PROXY|PRIVATE|NOSUMDB|SUMDB))$`)

// environment returns only the variables that another machine would have too, so that a script cannot depend on
// others unnoticed. Secrets are kept, because the script expects the user to set them.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		return !machineVariable.MatchString(name) && !secret.IsIn(name, value)
	})
}

func (t *trial) try(ctx context.Context, env []string, args ...string) (*results.ExportFailure, error) {
	dir, release, err := t.CleanCopy(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	log := filepath.Join(t.scratch, "log")
	env = workload.WithEnv(env, t.secrets...)
	env = append(env, "JOBS="+strconv.Itoa(t.session.Jobs), "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	spec := launch.Spec{Args: args, Env: env, Dir: dir, Stdout: log, Stderr: log, Timeout: t.timeout}
	result, err := t.launcher.Run(ctx, spec)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if err := workload.Outcome(spec, result); err != nil {
		f := workload.AsFailure(err)
		reason := cmp.Or(complaint.FindString(f.Log), toolchain.FirstError(f.Log), f.Reason)
		return &results.ExportFailure{Reason: t.session.Redact(reason), Log: t.session.Redact(f.Log)}, nil
	}
	var differing []string
	for _, im := range t.Kit.Images {
		same, err := t.isSame(ctx, dir, im)
		if err != nil {
			return nil, err
		}
		if !same {
			differing = append(differing, im.Name)
		}
	}
	if differing == nil {
		return nil, nil
	}
	return &results.ExportFailure{Differing: differing}, nil
}

// complaint matches what the script says when it gives up.
var complaint = regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(scriptName) + `: .*$`)

// isSame reports whether the image that was built in dir loads the same bytes as the measured one.
func (t *trial) isSame(ctx context.Context, dir string, im kit.Image) (bool, error) {
	path := filepath.Join(dir, im.Name)
	if !elfinfo.IsELF(path) {
		return false, nil
	}
	if t.Kit.Instrumented {
		measured, errMeasured := listFunctions(ctx, im.Final)
		built, errBuilt := listFunctions(ctx, path)
		return built == measured && built != "", cmp.Or(errMeasured, errBuilt)
	}
	if home := t.Kit.Home; len(home) == len(dir) {
		// Each image may contain the path of the folder in which it was built.
		if err := replaceIn(path, dir, home); err != nil {
			return false, err
		}
	}
	measured, errMeasured := elfinfo.Read(im.Final)
	built, errBuilt := elfinfo.Read(path)
	return built.Image == measured.Image, cmp.Or(errMeasured, errBuilt)
}

func replaceIn(path, old, replacement string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// The file may be read-only, or a link to another.
	if err := os.Remove(path); err != nil {
		return err
	}
	return os.WriteFile(path, bytes.ReplaceAll(data, []byte(old), []byte(replacement)), 0o600)
}

// namesFolder reports whether a measured image loads the path at which it was built.
func (t *trial) namesFolder() (bool, error) {
	if t.Kit.Home == "" {
		return false, nil
	}
	for _, im := range t.Kit.Images {
		found, err := elfinfo.Loads(im.Final, t.Kit.Home)
		if err != nil || found {
			return found, err
		}
	}
	return false, nil
}
