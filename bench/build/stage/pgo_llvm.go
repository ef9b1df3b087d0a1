//go:build linux

package stage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
)

const mergedProfile = "merged.profdata"

func requireLLVMProfiling(ctx context.Context, c *cell) error {
	if _, err := c.Toolchain.Tool(ctx, "llvm-profdata"); err != nil {
		return err
	}
	return c.Toolchain.ProfileRuntime(ctx)
}

func llvmTraining(ctx context.Context, c *cell) training {
	// The error is ignored, because requireLLVMProfiling has found the tool already.
	profdata, _ := c.Toolchain.Tool(ctx, "llvm-profdata")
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

func (llvmProfile) File(c *driver.Cell, _ driver.Object) string {
	return filepath.Join(c.Out, mergedProfile)
}

func (p llvmProfile) Options(c *driver.Cell, o driver.Object) []string {
	return p.optionsFor(p.File(c, o))
}

func (p llvmProfile) optionsFor(file string) []string {
	warning := "backend-plugin"
	if p.frontEnd {
		warning = "profile-instr-out-of-date"
	}
	return []string{"-fprofile-use=" + file, "-W" + warning, "-Wno-error=" + warning, "-Wno-profile-instr-unprofiled"}
}

// Reporting prints the IR just after the profile is applied, since only that
// shows which functions got counts.
func (p llvmProfile) Reporting(c *driver.Cell, _ driver.Object) []string {
	if c.Toolchain.Intel {
		return intelReporting
	}
	if p.frontEnd {
		return []string{"-mllvm", "-print-before=annotation2metadata"}
	}
	return []string{"-mllvm", "-print-after=pgo-instr-use"}
}

var frontEndMismatch = regexp.MustCompile(`(\d+) ha(?:s|ve) mismatched data`)

func (llvmProfile) Use(c *driver.Cell, _ driver.Object, log string) (use driver.ProfileUse, _ error) {
	if c.Toolchain.Intel {
		return intelUse(log), nil
	}
	for line := range strings.Lines(log) {
		switch {
		case strings.HasPrefix(line, "define "):
			use.Functions++
			if strings.Contains(line, " !prof ") {
				use.Matched++
			}
		case !strings.Contains(line, "warning: ") || strings.HasPrefix(line, "@"):
			// This is other IR. A global's string may hold any text, even that of a warning.
		case isStaleWarning(line):
			use.Stale++
		default:
			if m := frontEndMismatch.FindStringSubmatch(line); m != nil {
				use.Stale, _ = strconv.Atoi(m[1])
			}
		}
	}
	return use, nil
}

func isStaleWarning(line string) bool {
	return strings.Contains(line, "(hash mismatch)") || strings.Contains(line, "Inconsistent number of counts")
}

// gcdaMagic starts a .gcda file on a little-endian host.
const gcdaMagic = "adcg"

// suppliedLLVMProfile takes an indexed profile, a raw one, or a folder of either.
func suppliedLLVMProfile(ctx context.Context, c *cell, path string) (driver.Profile, error) {
	profdata, err := c.Toolchain.Tool(ctx, "llvm-profdata")
	if err != nil {
		return nil, err
	}
	sources := []string{path}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		// clang itself reads default.profdata from a folder.
		sources = driver.FilesEnding(path, "default.profdata")
		if sources == nil {
			sources = driver.FilesEnding(path, ".profraw")
		}
	}
	if len(sources) == 0 || elfinfo.HasPrefix(sources[0], gcdaMagic) {
		return nil, fmt.Errorf("%s holds no default.profdata or .profraw file; clang cannot read gcc's profiles", path)
	}
	var p llvmProfile
	merged := p.File(c.Cell, driver.Object{})
	s := step.Step{
		Argv:    append([]string{profdata, "merge", "-o", merged}, sources...),
		Inputs:  sources,
		Outputs: []string{merged},
	}
	err = c.Do(s, func() error {
		if _, _, err := c.Run(ctx, s.Argv...); err != nil {
			return err
		}
		_, summary, err := c.Run(ctx, profdata, "show", merged)
		if strings.Contains(summary, "Maximum function count: 0\n") && strings.Contains(summary, "block count: 0\n") {
			return fmt.Errorf("the profile %s is empty", path)
		}
		p.frontEnd = strings.Contains(summary, "level: Front-end")
		if p.frontEnd && c.Toolchain.Intel {
			return toolchain.Skip(
				"icx does not say how a profile from -fprofile-instr-generate fits; " +
					"use -fprofile-generate",
			)
		}
		return err
	})
	return p, err
}
