//go:build linux

package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
)

const mergedProfile = "merged.profdata"

func requireLLVMProfiling(ctx context.Context, j *job) error {
	if _, err := j.tool(ctx, "llvm-profdata"); err != nil {
		return err
	}
	return j.tc.profileRuntime(ctx)
}

var runtimeLibrary = regexp.MustCompile(`"([^"]*libclang_rt\.profile[^"]*)"`)

// profileRuntime checks for the library that clang's instrumentation calls.
func (t *Toolchain) profileRuntime(ctx context.Context) error {
	text, _ := ask(
		ctx,
		"",
		environment(),
		slices.Concat([]string{t.Driver}, t.Flags, []string{"-###", "-fprofile-generate", "-x", "c", os.DevNull})...)
	if m := runtimeLibrary.FindStringSubmatch(text); m != nil {
		if _, err := os.Stat(m[1]); err != nil {
			return skip("clang's profile runtime is not installed; install the package libclang-rt-%d-dev", t.Major)
		}
	}
	return nil
}

func llvmTraining(ctx context.Context, j *job) training {
	// require has found it.
	profdata, _ := j.tool(ctx, "llvm-profdata")
	return training{
		// %m makes processes add to one file, under a lock.
		env:    func(dir string) []string { return []string{"LLVM_PROFILE_FILE=" + dir + "/%m.profraw"} },
		suffix: ".profraw",
		merged: mergedProfile,
		merge:  func(dir, out string) []string { return []string{profdata, "merge", "-o", out, dir} },
	}
}

// An llvmProfile is one indexed file for the whole program.
type llvmProfile struct {
	// frontEnd marks a profile from -fprofile-instr-generate, which clang
	// applies before LLVM sees the code.
	frontEnd bool
}

func (llvmProfile) file(j *job, _ object) string { return filepath.Join(j.out, mergedProfile) }

// flags also print the IR just after the profile is applied, since only that
// shows which functions got counts.
func (p llvmProfile) flags(j *job, o object) []string {
	warning, moment := "backend-plugin", "-print-after=pgo-instr-use"
	if p.frontEnd {
		warning, moment = "profile-instr-out-of-date", "-print-before=annotation2metadata"
	}
	return []string{
		"-fprofile-use=" + p.file(j, o),
		"-W" + warning,
		"-Wno-error=" + warning,
		"-Wno-profile-instr-unprofiled",
		"-mllvm",
		moment,
	}
}

var frontEndMismatch = regexp.MustCompile(`(\d+) ha(?:s|ve) mismatched data`)

func (llvmProfile) use(_ *job, _ object, log string) (use profileUse, _ error) {
	for line := range strings.Lines(log) {
		switch {
		case strings.HasPrefix(line, "define "):
			if use.Functions++; strings.Contains(line, " !prof ") {
				use.Matched++
			}
		case !strings.Contains(line, "warning: ") || strings.HasPrefix(line, "@"):
		case strings.Contains(line, "(hash mismatch)"), strings.Contains(line, "Inconsistent number of counts"):
			use.Stale++
		default:
			if m := frontEndMismatch.FindStringSubmatch(line); m != nil {
				use.Stale, _ = strconv.Atoi(m[1])
			}
		}
	}
	return use, nil
}

// suppliedLLVMProfile takes an indexed profile, a raw one, or a folder of either.
func suppliedLLVMProfile(ctx context.Context, j *job, path string) (profile, error) {
	profdata, err := j.tool(ctx, "llvm-profdata")
	if err != nil {
		return nil, err
	}
	sources := []string{path}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		// clang itself reads default.profdata from a folder.
		if sources = filesEnding(path, "default.profdata"); sources == nil {
			sources = filesEnding(path, ".profraw")
		}
	}
	if len(sources) == 0 || elfinfo.HasPrefix(sources[0], "adcg") {
		return nil, fmt.Errorf("%s holds no default.profdata or .profraw file; clang cannot read gcc's profiles", path)
	}
	var p llvmProfile
	merge := append([]string{profdata, "merge", "-o", p.file(j, object{})}, sources...)
	if j.list(merge...); j.dry {
		return p, nil
	}
	if _, _, err := j.run(ctx, merge...); err != nil {
		return nil, err
	}
	_, summary, err := j.run(ctx, profdata, "show", p.file(j, object{}))
	if err == nil && strings.Contains(summary, "Maximum function count: 0\n") &&
		strings.Contains(summary, "block count: 0\n") {
		err = fmt.Errorf("the profile %s is empty", path)
	}
	p.frontEnd = strings.Contains(summary, "level: Front-end")
	return p, err
}

func filesEnding(dir, suffix string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}
