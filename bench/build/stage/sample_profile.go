//go:build linux

package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
)

// A sampleProfile is one file for the whole program.
type sampleProfile struct{}

// samplesPath is where the profile lies in a cell's folder.
func samplesPath(out string) string { return filepath.Join(out, "samples.prof") }

func (sampleProfile) File(c *driver.Cell, _ driver.Object) string { return samplesPath(c.Out) }

func (sampleProfile) option(c *driver.Cell) string {
	if c.Toolchain.Family == toolchain.GCC {
		return "-fauto-profile=" + samplesPath(c.Out)
	}
	return "-fprofile-sample-use=" + samplesPath(c.Out)
}

func (p sampleProfile) Options(c *driver.Cell, _ driver.Object) []string {
	if c.Toolchain.Family == toolchain.GCC {
		return []string{p.option(c)}
	}
	return []string{p.option(c), "-Wno-error=backend-plugin"}
}

// Reporting dumps the code just after the profile is applied, since neither
// compiler says otherwise which functions got counts.
func (sampleProfile) Reporting(c *driver.Cell, o driver.Object) []string {
	if c.Toolchain.Family == toolchain.GCC {
		return []string{"-fdump-ipa-afdo=" + dumpFile(o)}
	}
	flags := []string{"-mllvm", "-print-after=sample-profile"}
	const firstToReportStaleness = 16
	if c.Toolchain.Major >= firstToReportStaleness {
		flags = append(flags, "-mllvm", "-report-profile-staleness")
	}
	return flags
}

var (
	gccBlockCount = regexp.MustCompile(`^ *<bb \d+> \[count: [1-9]`)
	llvmFunction  = regexp.MustCompile(`(?m)^define .*?(?: !prof (!\d+).*)?$`)
	llvmEntries   = regexp.MustCompile(`(?m)^(!\d+) = !\{!"function_entry_count", i64 [1-9]`)
	llvmStale     = regexp.MustCompile(`\((\d+)/\d+\) of functions' profile are invalid`)
)

func (sampleProfile) Use(c *driver.Cell, o driver.Object, log string) (use driver.ProfileUse, _ error) {
	if c.Toolchain.Family == toolchain.GCC {
		dump, err := os.ReadFile(c.Path(dumpFile(o)))
		if errors.Is(err, fs.ErrNotExist) {
			return use, nil
		}
		return gccSampleUse(string(dump)), errors.Join(err, os.Remove(c.Path(dumpFile(o))))
	}
	counted := map[string]bool{}
	for _, m := range llvmEntries.FindAllStringSubmatch(log, -1) {
		counted[m[1]] = true
	}
	for _, m := range llvmFunction.FindAllStringSubmatch(log, -1) {
		use.Functions++
		if counted[m[1]] {
			use.Matched++
		}
	}
	if m := llvmStale.FindStringSubmatch(log); m != nil {
		use.Stale, _ = strconv.Atoi(m[1])
	}
	return use, nil
}

// gccSampleUse counts the functions that have a block with a measured count.
// Up to GCC 15 a guess is marked "local"; later versions drop that mark, and
// log each block that they annotate.
func gccSampleUse(dump string) driver.ProfileUse {
	const annotating = "Annotating BB profile of "
	logged := strings.Contains(dump, annotating) || strings.Contains(dump, "No afdo profile for ")
	all, matched := map[string]bool{}, map[string]bool{}
	var previous, function string
	for line := range strings.Lines(dump) {
		switch {
		case line == "{\n":
			function = previous
			all[function] = true
		case strings.HasPrefix(line, annotating):
			function = line
		case logged && strings.HasPrefix(line, " Annotated bb "), !logged && gccBlockCount.MatchString(line):
			matched[function] = true
		}
		previous = line
	}
	return driver.ProfileUse{Functions: len(all), Matched: len(matched)}
}
