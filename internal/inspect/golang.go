package inspect

import (
	"debug/buildinfo"
	"path"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
)

// A goBuild holds the settings that the go command recorded in a program, by their names.
type goBuild map[string]string

// readGoBuild reads the record that the go command leaves in a program, which stripping does not remove.
// It does nothing for any other file.
func (e elfFile) readGoBuild() {
	if e.f.Section(".go.buildinfo") == nil {
		return
	}
	info, err := buildinfo.Read(e.r)
	if err != nil {
		return
	}
	// The debug information says the same in other words.
	u := e.u
	u.Compilers = slices.DeleteFunc(u.Compilers, func(name string) bool { return strings.HasPrefix(name, "Go cmd/") })
	u.Compilers = append(u.Compilers, info.GoVersion)
	if len(info.Settings) == 0 {
		// The linker was not run by the go command, so nothing says how the code was compiled.
		return
	}
	u.goBuild = goBuild{}
	var variables, flags []string
	for _, s := range info.Settings {
		u.goBuild[s.Key] = s.Value
		switch {
		case strings.HasPrefix(s.Key, "-"):
			flags = append(flags, cmdline.Join([]string{s.Key + "=" + s.Value}))
		case s.Value != "" && s.Key == strings.ToUpper(s.Key):
			variables = append(variables, s.Key+"="+cmdline.Join([]string{s.Value}))
		}
	}
	command := slices.Concat(variables, []string{"go", "build"}, flags)
	u.Flags = append(u.Flags, strings.Join(command, " "))
}

// judge replaces the findings that the settings decide. It keeps a yes, which may be about C code that cgo added.
func (b goBuild) judge(found *results.Inspection) {
	if found.LTO.Answer != results.Yes {
		found.LTO = no(results.ByGoWithoutLTO)
	}
	if found.PGO.Answer != results.Yes {
		found.PGO = no(results.ByNoGoProfile)
		if file := b["-pgo"]; file != "" {
			// The go command silently accepts an empty profile, or another program's.
			found.PGO = naming(unknown(results.ByGoProfile), path.Base(file))
		}
	}
	for _, flag := range []string{"-race", "-msan", "-asan", "-cover"} {
		if b[flag] == "true" {
			found.Instrumented = naming(yes(results.ByGoFlag), flag)
		}
	}
}
