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

// readGoBuild leaves any other file as it is. The record outlives stripping.
func (e elfFile) readGoBuild() {
	if e.f.Section(".go.buildinfo") == nil {
		return
	}
	info, err := buildinfo.Read(e.r)
	if err != nil {
		return
	}
	// The debug information says the same in other words.
	e.Compilers = slices.DeleteFunc(e.Compilers, func(name string) bool { return strings.HasPrefix(name, "Go cmd/") })
	e.Compilers = append(e.Compilers, info.GoVersion)
	if len(info.Settings) == 0 {
		// The linker was not run by the go command, so nothing says how the code was compiled.
		return
	}
	e.goBuild = goBuild{}
	var variables, flags []string
	for _, s := range info.Settings {
		e.goBuild[s.Key] = s.Value
		switch {
		case strings.HasPrefix(s.Key, "-"):
			flags = append(flags, cmdline.Join([]string{s.Key + "=" + s.Value}))
		case s.Value != "" && s.Key == strings.ToUpper(s.Key):
			variables = append(variables, s.Key+"="+cmdline.Join([]string{s.Value}))
		}
	}
	command := append(append(variables, "go", "build"), flags...)
	e.Flags = append(e.Flags, strings.Join(command, " "))
}

// judge replaces the findings that the settings decide. Those about C code, which cgo may have added, stay.
func (b goBuild) judge(found *results.Inspection) {
	if found.LTO.Answer != results.Yes {
		found.LTO = no("Go has no link-time optimisation")
	}
	switch file := b["-pgo"]; {
	case found.PGO.Answer == results.Yes:
	case file == "":
		found.PGO = no("the go command records no profile")
	default:
		// The go command takes an empty profile, or another program's, without a word.
		found.PGO = unknown(
			"built with -pgo=" + path.Base(file) + ", but Go does not record whether that profile fitted",
		)
	}
	for _, flag := range []string{"-race", "-msan", "-asan", "-cover"} {
		if b[flag] == "true" {
			found.Instrumented = yes("built with " + flag)
		}
	}
}
