//go:build linux

package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// NoBinary is the error of a build that succeeded, and did not make the workload's binary.
type NoBinary struct {
	Binary string
	// Programs holds the paths of the programs that the folder does have after the build.
	Programs []string
}

func (e *NoBinary) Error() string {
	const most = 6
	text := "the build succeeded but made no " + e.Binary
	isNamesake := func(name string) bool { return filepath.Base(name) == filepath.Base(e.Binary) }
	if i := slices.IndexFunc(e.Programs, isNamesake); i >= 0 {
		return fmt.Sprintf("%s (did you mean %q?)", text, e.Programs[i])
	}
	if len(e.Programs) > 0 {
		return text + "; its programs include " + strings.Join(e.Programs[:min(len(e.Programs), most)], ", ")
	}
	return text
}
