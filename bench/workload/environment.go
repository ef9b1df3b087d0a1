//go:build linux

package workload

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// Environment returns the environment of a workload's hooks. It is this process's environment, overridden in turn
// by extra, by the flag set's variables for tools, and by the workload's env.
func Environment(w *matrix.Workload, extra ...string) ([]string, error) {
	return environmentWith(w, w.Variables.ForTools(), extra)
}

// environmentWith is [Environment] with the given variables. A setting of the workload's env may extend one of
// those variables, but it cannot replace it.
func environmentWith(w *matrix.Workload, variables matrix.Variables, extra []string) ([]string, error) {
	env := WithEnv(os.Environ(), slices.Concat(extra, variables)...)
	for _, setting := range w.Env {
		if variables.Replace(setting) {
			continue
		}
		expanded, err := cmdline.Interpolate(setting, env)
		if err != nil {
			return nil, fmt.Errorf("env: %w", err)
		}
		env = WithEnv(env, expanded)
	}
	return env, nil
}

// WithEnv returns a copy of env in which each NAME=VALUE replaces that name.
func WithEnv(env []string, settings ...string) []string {
	env = slices.Clone(env)
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		env = slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		env = append(env, setting)
	}
	return env
}

// DiscardProfiles returns the variables that send an instrumented program's profile to dir, so that it does not
// mix with the profile of a training run.
func DiscardProfiles(dir string) []string {
	return []string{"GCOV_PREFIX=" + dir, "LLVM_PROFILE_FILE=" + dir + "/%m"}
}

// environments holds the two environments of a sandbox's commands. Only the program's has the variant's preloads.
type environments struct {
	// hooks is also the environment of a server's load.
	hooks, program []string
}

// setEnvironments passes the path and the variables of p to the sandbox's commands from now on.
func (in *installer) setEnvironments(p Program) error {
	bin := in.binOf(p)
	if bin == in.bin && slices.Equal(p.Variables, in.variables) {
		return nil
	}
	hooks, err := sandboxEnvironment(in.area, bin, p.Variables.ForTools())
	if err != nil {
		return err
	}
	program, err := sandboxEnvironment(in.area, bin, p.Variables)
	if err != nil {
		return err
	}
	in.bin = bin
	in.variables = p.Variables
	in.env = environments{hooks: hooks, program: anchorPreloads(program, in.area.files.Dir)}
	return nil
}

func sandboxEnvironment(area *workArea, bin string, variables matrix.Variables) ([]string, error) {
	dir := area.files.Dir
	own := append(DiscardProfiles(area.discardedProfiles()), "BIN="+bin, "PWD="+dir, "BUILD="+dir)
	env, err := environmentWith(area.w, variables, own)
	if err != nil {
		return nil, err
	}
	comparison := area.w.Comparison
	if comparison == nil || area.w.Dir == "" {
		return env, nil
	}
	// A variable that names the checkout must lead each revision to its own files.
	toCopy := Redirect(comparison.Root, area.files.root+comparison.Root, area.dir)
	return WithEnv(toCopy.All(env), own...), nil
}
