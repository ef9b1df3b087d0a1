//go:build linux

package project

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/optbench/optbench/bench/workload"
)

var (
	// buildFile matches the files that tell a build what to do.
	buildFile = regexp.MustCompile(
		`(^|/)((GNUm|[Mm])akefile[^/]*|Make\.[^/]*|CMakeLists\.txt|meson\.build|configure|config\.status|libtool)$|` +
			`\.(mk|mak|make|cmake|ninja|sh|la|d|Po|Plo)$`,
	)
	// compilerPath matches a system compiler, or its launcher, that is named by its path. sed can read it too.
	compilerPath = regexp.MustCompilePOSIX(
		`(^|[[:space:]="'@])(/usr|/usr/local)?/bin/(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|gfortran|f77|f95|sccache)` +
			`(-[0-9]+)?([[:space:]"']|$)`,
	)
)

// redirectBuildFile edits a build file in the copy, and keeps its modification time. Paths into the user's folder are
// changed to lead into the copy. A compiler's path is changed to its name, which leads to the wrapper.
func redirectBuildFile(path string, info fs.FileInfo, toCopy workload.Redirection) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	edited := toCopy.Text(string(text))
	if strings.Contains(edited, "/bin/") {
		edited = compilerPath.ReplaceAllString(edited, "$1$3$5")
	}
	if edited == string(text) {
		return nil
	}
	return errors.Join(
		os.WriteFile(path, []byte(edited), info.Mode()),
		os.Chtimes(path, info.ModTime(), info.ModTime()),
	)
}
