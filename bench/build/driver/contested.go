//go:build linux

package driver

import (
	"maps"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/secret"
)

// OwnFlags holds those of a workload's own flags that a flag set overrides, by
// the file that they were given for. Under "" are those for all files.
type OwnFlags map[string][]string

// Contested gives the flags among own that the flag set removes, or sets again after them.
func Contested(own, set []string, asShipped bool) []string {
	kept, contested := Overridden(set, asShipped).Remove(own)
	for _, flag := range kept {
		if name := settingOf(
			flag,
		); name != "" &&
			slices.ContainsFunc(set, func(s string) bool { return settingOf(s) == name }) {
			contested = append(contested, flag)
		}
	}
	// They are cached.
	for i, flag := range contested {
		contested[i] = secret.Hide(flag)
	}
	return contested
}

// settingOf gives what a flag sets, whatever it sets that to, or "" if it does not bear on the code.
func settingOf(flag string) string {
	name, _, _ := strings.Cut(flag, "=")
	switch {
	case len(name) < 3, strings.HasSuffix(name, "-prefix-map"), name == "-mllvm":
		return ""
	case name[:2] == "-f", name[:2] == "-m":
		return name[:2] + strings.TrimPrefix(name[2:], "no-")
	case name[:2] == "-D", name[:2] == "-U":
		return "-D" + name[2:]
	case name == "-std":
		return name
	}
	return ""
}

// Differ reports whether two builds of a workload gave a file other flags, or have other flags at all.
func (f OwnFlags) Differ(other OwnFlags) bool {
	for file, flags := range f {
		if theirs, both := other[file]; both && !slices.Equal(flags, theirs) {
			return true
		}
	}
	return !slices.Equal(f.all(), other.all())
}

func (f OwnFlags) all() []string {
	flags := slices.Concat(slices.Collect(maps.Values(f))...)
	slices.Sort(flags)
	return slices.Compact(flags)
}
