//go:build linux

package project

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/elfinfo"
)

var (
	// compiled matches what an earlier build in the user's tree may have left.
	compiled = regexp.MustCompile(`\.(o|obj|lo|la|a|so(\.[\d.]+)?|gch|pch|pcm|gcm)$`)
	// intermediate matches the products that no program needs when it runs.
	intermediate = regexp.MustCompile(
		`\.(o|obj|lo|la|lai|a|d|Po|Plo|gcda|gcno|gch|pch|gcm|dump|dwo|lto_wrapper_args)$|` +
			`(^|/)(CMakeFiles|\.deps|autom4te\.cache|meson-\w+)/`,
	)
)

// gatherProducts lists the files that the build made or changed, by path in
// the folder, and describes them in facts.
func gatherProducts(
	home string,
	before map[string]time.Time,
	binary string,
	facts *Facts,
) (map[string]string, error) {
	var err error
	if facts.Binary, err = findBinary(home, binary); err != nil {
		return nil, err
	}
	products, links := map[string]string{}, map[string]string{}
	err = filepath.WalkDir(home, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, home+"/")
		isIntermediate := intermediate.MatchString(name) && name != facts.Binary
		if err != nil || d.IsDir() || isIntermediate {
			return err
		}
		info, err := d.Info()
		switch {
		case err != nil:
			return err
		case info.ModTime().Equal(before[path]) && name != facts.Binary:
			// The build did not change this file.
		case d.Type()&fs.ModeSymlink != 0:
			links[name], err = os.Readlink(path)
		case d.Type().IsRegular():
			products[name] = path
			if elfinfo.IsELF(path) {
				facts.Code = append(facts.Code, name)
			}
		}
		return err
	})
	facts.Links = links
	return products, err
}

// findBinary returns the file that holds the program, by its path in the folder.
func findBinary(home, binary string) (string, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(home, binary))
	if err != nil {
		return "", &NoBinary{Binary: binary, Programs: programsIn(home)}
	}
	if text, _ := os.ReadFile(path); bytes.HasPrefix(text, []byte("#!")) && bytes.Contains(text, []byte("libtool")) {
		path = filepath.Join(filepath.Dir(path), ".libs", filepath.Base(path))
	}
	name, inside := strings.CutPrefix(path, home+"/")
	if !inside || !elfinfo.IsELF(path) {
		return "", fmt.Errorf("%s is not a compiled program of this build; name the one that it runs", binary)
	}
	return name, nil
}

// programsIn lists the compiled programs beneath a folder, by their relative paths. For a program that libtool made,
// it lists libtool's wrapper script.
func programsIn(home string) (programs []string) {
	_ = filepath.WalkDir(home, func(path string, d fs.DirEntry, err error) error {
		// A link is only another name for a program.
		if err != nil || !d.Type().IsRegular() {
			return nil //nolint:nilerr // The rest may still be listed.
		}
		name := strings.TrimPrefix(path, home+"/")
		if !intermediate.MatchString(name) && !compiled.MatchString(name) && elfinfo.IsELF(path) {
			programs = append(programs, strings.Replace(name, ".libs/", "", 1))
		}
		return nil
	})
	return programs
}
