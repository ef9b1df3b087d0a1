//go:build linux

package golang

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/profile"
)

// ProfileName is the name of a cell's profile in its folder. The go command looks for this name by itself, so an
// exported profile needs only to be copied beside the package main.
const ProfileName = "default.pgo"

// Profile is the [driver.Profile] that lies in a cell's folder under [ProfileName].
type Profile struct{}

// File implements [driver.Profile].
func (Profile) File(c *driver.Cell, _ driver.Object) string { return filepath.Join(c.Out, ProfileName) }

// Options implements [driver.Profile].
func (p Profile) Options(c *driver.Cell, o driver.Object) []string {
	return []string{"-pgo=" + p.File(c, o)}
}

// Reporting implements [driver.Profile]. The evidence is taken from the program, and not from a report.
func (Profile) Reporting(*driver.Cell, driver.Object) []string { return nil }

// Use implements [driver.Profile].
func (Profile) Use(*driver.Cell, driver.Object, string) (driver.ProfileUse, error) {
	return driver.ProfileUse{}, errors.New("the go command does not say how a profile fitted an object")
}

// Unfit is the error of a profile that cannot guide the build of a program.
type Unfit struct{ reason string }

func (u *Unfit) Error() string { return u.reason }

// A Fit says how well a profile suits a program. It is cached as JSON.
type Fit struct {
	// Samples is 0 if the profile does not count them.
	Samples int64
	// Percent is the share of the samples outside the standard library that match a line of the program.
	Percent int
}

func (f Fit) String() string {
	if f.Samples == 0 {
		return fmt.Sprintf("the profile matched %d%%", f.Percent)
	}
	return fmt.Sprintf("the profile of %d samples matched %d%%", f.Samples, f.Percent)
}

// leastFit is the percentage below which a profile counts as another program's. Go means profiles
// to outlive edits of the source, so some mismatch is usual.
const leastFit = 50

// CheckProfile checks how well a profile fits a program, which must have debug information. The error may be an
// [*Unfit].
func CheckProfile(file, program string) (Fit, error) {
	p, err := profile.ReadCPUProfile(file)
	if err != nil {
		return Fit{}, &Unfit{err.Error()}
	}
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return Fit{}, err
	}
	code, err := profile.OpenGoProgram(program)
	if err != nil {
		return Fit{}, err
	}
	matched := p.Fit(code, modulesOf(info))
	fit := Fit{p.Samples(), matched.Percent()}
	switch {
	case matched.Own == 0:
		return fit, &Unfit{"all of its samples are in Go's runtime and standard library"}
	case fit.Percent < leastFit:
		const format = "only %d%% of it matches this program's lines, " +
			"so it is of another program, or of much older sources"
		return fit, &Unfit{fmt.Sprintf(format, fit.Percent)}
	}
	return fit, nil
}

// NewlyInlined counts the calls of a profile that are inlined in the guided program, and not in the plain one.
// It is an error if the go command did not record that it gave the guided program's compiler the profile.
func NewlyInlined(file, plain, guided string) (int, error) {
	info, err := buildinfo.ReadFile(guided)
	if err != nil {
		return 0, err
	}
	given := ""
	for _, setting := range info.Settings {
		if setting.Key == "-pgo" {
			given = setting.Value
		}
	}
	if filepath.Base(given) != filepath.Base(file) {
		return 0, errors.New("the go command did not build the program with the profile")
	}
	p, errProfile := profile.ReadCPUProfile(file)
	before, errPlain := profile.OpenGoProgram(plain)
	after, errGuided := profile.OpenGoProgram(guided)
	if err := errors.Join(errProfile, errPlain, errGuided); err != nil {
		return 0, err
	}
	return p.NewlyInlined(before, after), nil
}
