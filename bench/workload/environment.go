//go:build linux

package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// Environment gives that of a workload's hooks: ours, then extra, then the
// flag set's variables for tools, then the workload's env.
func Environment(w *matrix.Workload, extra ...string) ([]string, error) {
	return environmentWith(w, w.Variables.ForTools(), extra)
}

// environmentWith lets a setting of the workload's env build on a variable, but not replace it.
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
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), setting)
	}
	return env
}

// DiscardProfiles gives the variables that send an instrumented program's
// profile to dir, where it does no harm.
func DiscardProfiles(dir string) []string {
	return []string{"GCOV_PREFIX=" + dir, "LLVM_PROFILE_FILE=" + dir + "/%m"}
}

// A setting is what a sandbox's commands are told of the program that is installed.
type setting struct {
	// bin is the value of $BIN.
	bin       string
	variables matrix.Variables
	// hookEnv is the environment of hooks and of a server's load. Only programEnv has the variant's preloads.
	hookEnv, programEnv []string
}

// adopt gives the sandbox's commands the path and the variables of p.
func (s *Sandbox) adopt(p Program) (err error) {
	next := setting{bin: s.binOf(p), variables: p.Variables}
	if next.bin == s.bin && slices.Equal(next.variables, s.variables) {
		return nil
	}
	if next.hookEnv, err = s.environment(next.bin, p.Variables.ForTools()); err != nil {
		return err
	}
	if next.programEnv, err = s.environment(next.bin, p.Variables); err != nil {
		return err
	}
	next.programEnv = anchorPreloads(next.programEnv, s.files.Dir)
	s.setting = next
	return nil
}

func (s *Sandbox) binOf(p Program) string {
	if p.Name == "" {
		// The program lies beside the folder, so that it is not among its own inputs.
		return filepath.Join(filepath.Dir(s.files.Dir), ".optbench-bin", "program")
	}
	return filepath.Join(s.files.Dir, p.Name)
}

func (s *Sandbox) environment(bin string, variables matrix.Variables) ([]string, error) {
	own := append(DiscardProfiles(s.path(discarded)), "BIN="+bin, "PWD="+s.files.Dir, "BUILD="+s.files.Dir)
	env, err := environmentWith(s.w, variables, own)
	if c := s.w.Comparison; err == nil && c != nil && s.w.Dir != "" {
		// A variable that names the checkout must lead each side to its own files.
		env = WithEnv(Redirect(c.Root, s.files.root+c.Root, s.dir).All(env), own...)
	}
	return env, err
}
