//go:build linux

package project

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/wrapper"
	"github.com/optbench/optbench/matrix"
)

var (
	// probeFile matches the test programs of autoconf, CMake and Meson.
	probeFile = regexp.MustCompile(
		`(^|/)(conftest[^/]*$|(CMakeTmp|CMakeScratch|CompilerId\w*|FortranCInterface|` +
			`meson-private|_CMakeLTOTest\w*-?\w*)(/|$)|cmTC_)`,
	)
	// configureScript matches the names of the scripts whose own calls of the compiler are all probes.
	configureScript = regexp.MustCompile(`^[Cc]onfigure(\.sh)?$`)
	// buildTool matches the programs whose calls of the compiler are not probes, even if a configure script started
	// them.
	buildTool = regexp.MustCompile(`^(g?make|ninja)$`)
)

// isProbe reports whether a call is a build system's test of the compiler.
func isProbe(c *wrapper.Call, call invocation) bool {
	isProbeInput := func(a argument) bool { return a.input && probeFile.MatchString(a.words[0]) }
	return probeFile.MatchString(c.Dir) || probeFile.MatchString(call.output) ||
		slices.ContainsFunc(call.args, isProbeInput) || isFromConfigure(c)
}

// isFromConfigure reports whether a configure script made the call. The test programs of a handwritten script can
// have any names.
func isFromConfigure(c *wrapper.Call) bool {
	for command := range c.Callers() {
		if buildTool.MatchString(filepath.Base(command[0])) {
			return false
		}
		// A script's name follows its interpreter's name and options.
		i := slices.IndexFunc(command[1:], func(word string) bool { return word == "-c" || !isOption(word) })
		if i >= 0 && configureScript.MatchString(filepath.Base(command[1+i])) {
			return true
		}
	}
	return false
}

func isOption(word string) bool { return word != "" && word[0] == '-' }

// probeFlags returns the flags that follow a probe's own arguments. They include no stages, because LTO would mislead
// the probe, and an instrumented probe would pollute the profile. A probe keeps every exemption that it asks for.
func probeFlags(r driver.Recipe, call invocation, language matrix.Language) []string {
	ours := driver.ForLanguage(slices.Concat(r.Project, r.Plain), language)
	for _, x := range exemptionsAtStake(call.options(), ours) {
		ours = x.grant(ours)
	}
	if call.compiles || call.other {
		return ours
	}
	return append(ours, r.Libs...)
}
