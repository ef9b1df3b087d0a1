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
		`(^|/)((GNUm|[Mm])akefile[^/]*|Make\.[^/]*|CMakeLists\.txt|meson\.build|configure|config\.status|libtool)$|\.(mk|mak|make|cmake|ninja|sh|la|d|Po|Plo)$`,
	)
	// compilerPath matches a system compiler, or its launcher, that is named by its path. sed can read it too.
	compilerPath = regexp.MustCompilePOSIX(
		`(^|[[:space:]="'@])(/usr|/usr/local)?/bin/(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|gfortran|f77|f95|sccache)` +
			`(-[0-9]+)?([[:space:]"']|$)`,
	)
)

// rehome edits a build file of the copy, keeping its time. Paths into
// the user's folder lead into the copy, and a compiler's path to the wrapper.
func rehome(path string, info fs.FileInfo, toCopy workload.Redirection) error {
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
