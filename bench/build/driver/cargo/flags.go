//go:build linux

package cargo

import (
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/secret"
)

// Flags of rustc, as [Respell] leaves them.
const (
	// LevelPrefix is followed by an optimisation level.
	LevelPrefix = "-Copt-level="
	// FatLTO and ThinLTO in a recipe become cargo's own setting, since cargo must prepare each crate for them.
	FatLTO  = "-Clto=fat"
	ThinLTO = "-Clto=thin"
	noLTO   = "-Clto=off"
)

var (
	levelOfC     = regexp.MustCompile(`^-O([0-3sz])$`)
	ltoSpellings = map[string]string{
		"-Clto": FatLTO, "-Clto=y": FatLTO, "-Clto=yes": FatLTO, "-Clto=on": FatLTO, "-Clto=true": FatLTO,
		"-Clto=n": noLTO, "-Clto=no": noLTO, "-Clto=false": noLTO,
	}
)

// Respell makes one word of each code generation option, as in -Copt-level=3.
// It also takes a level as C compilers spell it.
func Respell(flags []string) (words []string) {
	for i := 0; i < len(flags); i++ {
		word := flags[i]
		if (word == "-C" || word == "--codegen") && i+1 < len(flags) {
			i++
			word = "-C" + flags[i]
		} else if option, ok := strings.CutPrefix(word, "--codegen="); ok {
			word = "-C" + option
		}
		word = levelOfC.ReplaceAllString(word, LevelPrefix+"$1")
		if name := settingOf(word); name != "" {
			word = strings.ReplaceAll(name, "_", "-") + word[len(name):]
		}
		if usual, ok := ltoSpellings[word]; ok {
			word = usual
		}
		words = append(words, word)
	}
	return words
}

// settingOf returns a code generation option without its value, or "" for any other word.
func settingOf(word string) string {
	if !strings.HasPrefix(word, "-C") {
		return ""
	}
	name, _, _ := strings.Cut(word, "=")
	return name
}

// lastOf returns the last word that sets a code generation option, such as -Clto, or "" if there is none.
func lastOf(words []string, setting string) string {
	for _, word := range slices.Backward(words) {
		if settingOf(word) == setting {
			return word
		}
	}
	return ""
}

// edits holds what a recipe changes in cargo's calls of rustc. An exported script makes the same changes.
type edits struct {
	// lto, unless empty, is the value for the lto key of cargo's profiles.
	lto string
	// dropped matches the project's own flags that are removed from every call.
	dropped driver.Patterns
	// keepsSymbols makes the linker strip no more than debug information.
	keepsSymbols bool
	// added follows the project's own flags for each crate of the program. The last of two options wins.
	added []string
}

var (
	ltoFlags     = driver.Patterns{"-Clto", FatLTO, ThinLTO, "-Clinker-plugin-lto*"}
	profileFlags = driver.Patterns{"-Cprofile-use*", "-Cprofile-generate*", "-Cinstrument-coverage*"}
)

const (
	stripSymbols   = "-Cstrip=symbols"
	stripDebugInfo = "-Cstrip=debuginfo"
)

func editsOf(c *driver.Cell, r driver.Recipe) edits {
	e := edits{keepsSymbols: r.KeepSymbols || r.Annotated}
	lto := lastOf(r.Flags, "-Clto")
	switch {
	case lto == FatLTO, lto == ThinLTO:
		e.lto = strings.TrimPrefix(lto, "-Clto=")
	case lto != "", !c.FlagSet.Project:
		e.dropped = slices.Clone(ltoFlags)
	}
	e.added, _ = driver.Patterns{FatLTO, ThinLTO}.Remove(r.Flags)
	if r.Profile != nil {
		e.added = append(e.added, r.Profile.Options(c, driver.Object{})...)
	}
	if !c.FlagSet.Project || profileFlags.Occur(e.added) {
		e.dropped = append(e.dropped, profileFlags...)
	}
	if e.keepsSymbols {
		for _, flag := range driver.StrippingFlags {
			e.dropped = append(e.dropped, "-Clink-arg="+flag, "-Clink-args="+flag)
		}
	}
	return e
}

// apply returns the edited arguments of a call, and the project's own flags that the edits remove or override.
func (e edits) apply(u unit) (args, replaced []string) {
	args, replaced = e.dropped.Remove(u.args)
	for i, arg := range args {
		if e.keepsSymbols && arg == stripSymbols {
			args[i] = stripDebugInfo
		}
	}
	if u.servesBuild() {
		return args, replaced
	}
	for _, arg := range args {
		ours := e.overriding(arg)
		// rustc joins all lists of target features, so the project's features still apply.
		if ours != "" && ours != arg && settingOf(arg) != "-Ctarget-feature" {
			replaced = append(replaced, arg)
		}
	}
	return append(args, e.added...), replaced
}

// contested returns the project's own flags in a call that the flag set removes or sets again, even to the same value.
func (e edits) contested(u unit) (flags []string) {
	for _, arg := range u.args {
		if e.dropped.Occur([]string{arg}) || e.overriding(arg) != "" {
			flags = append(flags, secret.Hide(arg))
		}
	}
	return flags
}

// uncontestedSettings are the options whose values add up, and the options that do not change the code.
var uncontestedSettings = []string{
	"-Clink-arg", "-Clink-args", "-Cllvm-args", "-Cpasses", "-Cremark", "-Cstrip", "-Cdebuginfo",
}

// overriding returns the added flag that takes precedence over one of the project's own, or "" if there is none.
func (e edits) overriding(flag string) string {
	setting := settingOf(flag)
	if setting == "" || slices.Contains(uncontestedSettings, setting) {
		return ""
	}
	return lastOf(e.added, setting)
}
