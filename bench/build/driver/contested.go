//go:build linux

package driver

import (
	"maps"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/secret"
)

// OwnFlags holds the workload's own flags that a flag set overrides, by the file that they were given for. The key ""
// holds the flags for all files.
type OwnFlags map[string][]string

// Contested returns the flags among own that the flag set removes, or sets again after them.
// Secrets are hidden in the result, because it is cached.
func Contested(own, set []string, asShipped bool) []string {
	kept, contested := Overridden(set, asShipped).Remove(own)
	for _, flag := range kept {
		name := settingOf(flag)
		setsTheSame := func(other string) bool { return settingOf(other) == name }
		if name != "" && slices.ContainsFunc(set, setsTheSame) {
			contested = append(contested, flag)
		}
	}
	for i, flag := range contested {
		contested[i] = secret.Hide(flag)
	}
	return contested
}

// settingOf returns the name of the setting that a flag changes, or "" if the flag does not affect the code.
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

// Differ reports whether two builds of a workload differ in the flags of a file, or in the union of all flags.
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
