//go:build linux

package project

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
)

var (
	// buildFile matches the files that tell a build what to do.
	buildFile = regexp.MustCompile(
		`(^|/)((GNUm|[Mm])akefile[^/]*|Make\.[^/]*|CMakeLists\.txt|meson\.build|configure|config\.status|libtool)$|\.(mk|mak|make|cmake|ninja|sh|la|d|Po|Plo)$`,
	)
	// compilerPath matches a system compiler that is named by its path. sed can read it too.
	compilerPath = regexp.MustCompilePOSIX(
		`(^|[[:space:]="'@])(/usr|/usr/local)?/bin/(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[0-9]+)?([[:space:]"']|$)`,
	)
	// outsider matches what a build file may use from beyond the project.
	outsider = regexp.MustCompile(`/[\w.+-]+(?:/[\w.+-]+)+|[\w.+-]+-config\b`)

	// buildVariables are read by build tools without being named in any file.
	buildVariables = regexp.MustCompile(
		`^(\w*FLAGS|LIBS|LDLIBS|CPATH|\w+_PATH|PKG_CONFIG\w*|CMAKE_\w+|CONFIG_SITE|PATH)$`,
	)
	// shellVariables change from one shell to the next.
	shellVariables = regexp.MustCompile(`^(_|OLDPWD|PWD|SHLVL|TERM|COLUMNS|LINES|MAKELEVEL|MFLAGS|MAKEFLAGS)$`)
)

// mentionOf matches the path of a folder, and the character after it. sed can read it too.
func mentionOf(dir string) *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(dir) + `([^[:alnum:]_.+-]|$)`)
}

// rehome edits a build file of the copy at home, keeping its time. Paths into
// the user's folder lead into the copy, and a compiler's path to the wrapper.
func rehome(path string, info fs.FileInfo, origin, home string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	edited := mentionOf(origin).ReplaceAll(text, []byte(strings.ReplaceAll(home, "$", "$$")+"$1"))
	if bytes.Contains(edited, []byte("/bin/")) {
		edited = compilerPath.ReplaceAll(edited, []byte("$1$3$5"))
	}
	if bytes.Equal(edited, text) {
		return nil
	}
	return errors.Join(os.WriteFile(path, edited, info.Mode()), os.Chtimes(path, info.ModTime(), info.ModTime()))
}

// mentions is what a project's build files say.
type mentions struct {
	text []byte
	// names holds the paths beyond the project, and scripts such as sdl2-config.
	names []string
}

func readMentions(tree *workload.Tree) (m mentions) {
	for _, name := range tree.Files() {
		if buildFile.MatchString(name) && !intermediate.MatchString(name) {
			text, _ := os.ReadFile(tree.Path(name))
			m.text = append(m.text, text...)
		}
	}
	m.names = slices.Compact(slices.Sorted(slices.Values(outsider.FindAllString(string(m.text), -1))))
	return m
}

// mentioned gives the variables, files and scripts that the build could be
// reading without any compiler's knowing.
func mentioned(ctx context.Context, c *driver.Cell, all mentions, words []string) (in step.Inputs) {
	command := c.Workload.Build.String()
	for _, name := range slices.Concat(all.names, words) {
		volatile := driver.HasPrefix([]string{name}, "/proc/", "/sys/", "/dev/", "/tmp/conf", c.Workload.Dir+"/")
		if !filepath.IsAbs(name) {
			in.Files = append(in.Files, c.WithLibraries(ctx, name)...)
		} else if !volatile && c.IsFile(name) && unix.Access(name, unix.R_OK) == nil {
			in.Files = append(in.Files, name)
		}
	}
	env := toolchain.Environment()
	for _, setting := range slices.Sorted(slices.Values(env)) {
		name, _, _ := strings.Cut(setting, "=")
		if !shellVariables.MatchString(name) &&
			(buildVariables.MatchString(name) || strings.Contains(command, name) || bytes.Contains(all.text, []byte(name))) {
			in.Words = append(in.Words, setting)
		}
	}
	if lower := bytes.ToLower(
		all.text,
	); bytes.Contains(lower, []byte("pkg")) || bytes.Contains(lower, []byte("dependency(")) ||
		strings.Contains(command, "pkg") {
		usual, _ := toolchain.Ask(ctx, "", env, "pkg-config", "--variable=pc_path", "pkg-config")
		for _, dir := range filepath.SplitList(strings.Join([]string{os.Getenv("PKG_CONFIG_PATH"), os.Getenv("PKG_CONFIG_LIBDIR"), usual}, ":")) {
			in.Files = append(in.Files, driver.FilesEnding(dir, ".pc")...)
		}
	}
	return in
}
