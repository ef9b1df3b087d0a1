//go:build linux

package export

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/results"
)

var (
	//go:embed script/common.sh
	commonFunctions string
	//go:embed script/training.sh
	trainingFunctions string
)

const scriptName = "build.sh"

// writeScripts assembles build.sh and its helper scripts from the kit's parts.
func writeScripts(k *kit.Kit, e *results.Export) {
	k.Write(scriptName, header(k, e)+body(k))
	k.Write(filepath.Join(kit.SupportDir, "common.sh"), commonFunctions)
	const toolsComment = "# The tools that were measured. Set one of these variables to say where it is now.\n"
	k.Write(filepath.Join(kit.SupportDir, "tools.sh"), toolsComment+findTools(k, kit.Always, kit.IfCalled))
	if t := k.Training; t.Possible() {
		parts := slices.Concat([]string{trainingFunctions, findTools(k, kit.ToTrain)}, t.Functions)
		if t.BeforeBuild != nil {
			parts = append(parts, kit.Function("train_before_build", t.BeforeBuild...))
		}
		if t.BeforeFinish != nil {
			parts = append(parts, kit.Function("train_after_build", t.BeforeFinish...))
		}
		k.Write(filepath.Join(kit.SupportDir, "train.sh"), strings.Join(parts, "\n"))
	}
}

func findTools(k *kit.Kit, needs ...kit.Need) string {
	var text strings.Builder
	for _, t := range k.Tools {
		if !slices.Contains(needs, t.Need) {
			continue
		}
		words := []string{"find_tool", t.Variable, t.Path}
		if t.Need == kit.IfCalled {
			words[0] = "find_optional_tool"
		}
		if t.Version != "" {
			words = append(words, t.Version)
		}
		text.WriteString(kit.Join(words...) + "\n")
	}
	return text.String()
}

// header returns the comment at the top of the script, which is also its help text.
func header(k *kit.Kit, e *results.Export) string {
	folder := "the project's folder"
	if e.Sources != "" {
		folder = sourcesDir + "/, which is beside this file"
	}
	lines := []string{
		fmt.Sprintf("Builds %s as optbench measured it in %s:", e.Workload, e.Variant),
		fmt.Sprintf("  %s, %s", e.Compiler, e.Flags),
		fmt.Sprintf("Run it in a clean copy of %s. It leaves the program at %s.", folder, kit.Local(k.Program)),
		"",
	}
	if k.Training.Possible() {
		lines = append(lines, "  --train   collect new profiles for this build, as after the sources have changed")
	}
	lines = append(
		lines,
		"  --finish  compile nothing: check a program that is built already, and do what follows its link",
		"  --force   go on with other versions of the tools, or with profiles that no longer fit",
	)
	return "#!/bin/sh\n" + kit.Comment(lines...)
}

func source(name string) string { return kit.Join(".", kit.Here+"/"+kit.SupportDir+"/"+name) }

func body(k *kit.Kit) string {
	lines := []string{
		"set -eu",
		`SHIP_HERE=$(dirname "$(readlink -f "$0")")`,
		source("common.sh"),
		kit.Join("start", k.Landmark, kit.Var("@")),
		source("tools.sh"),
		dateSetting(),
	}
	lines = slices.Concat(lines, exports(k.Variables), []string{""})
	if k.Build == "" {
		lines = append(lines, "finish_only=true")
	} else {
		lines = append(lines, k.Build)
	}
	whenTraining := func(command string) { lines = append(lines, "if $train; then "+command+"; fi") }
	t := k.Training
	switch {
	case t.Possible() && t.BeforeBuild != nil:
		whenTraining(source("train.sh") + "; train_before_build")
	case t.Possible():
		whenTraining(source("train.sh"))
	case t.Obstacle != "":
		whenTraining(kit.Join("fail", "this script cannot train the build's +"+t.Obstacle+"; export it again"))
	default:
		whenTraining(kit.Join("fail", "this build has no profile to train"))
	}
	if k.Build != "" {
		lines = append(lines, "if ! $finish_only; then build; fi")
	}
	lines = append(lines, check(k))
	if t.Possible() && t.BeforeFinish != nil {
		whenTraining("train_after_build")
	}
	lines = slices.Concat(lines, k.Finish, []string{kit.Join("printf", `built %s\n`, kit.Local(k.Program))})
	return strings.Join(lines, "\n") + "\n"
}

// check returns the line that compares the linked functions with the measured ones.
func check(k *kit.Kit) string {
	var images []string
	for _, im := range k.Images {
		images = append(images, kit.Local(im.Name))
	}
	files := kit.Join(images...)
	switch {
	case !k.Profiled:
		return "# With no profile, other sources are welcome.\nhas_measured_functions " + files + " || true"
	case k.Training.Possible():
		return "if ! $train; then require_fit 'Pass --train' " + files + "; fi"
	}
	return "require_fit 'Export it again' " + files
}

// dateSetting returns the line that makes __DATE__ what it was when measured, unless the user has set another.
func dateSetting() string {
	return `export SOURCE_DATE_EPOCH="${SOURCE_DATE_EPOCH:-` + kit.Quote(toolchain.SourceDate()) + `}"`
}

// exports returns the lines that set some variables, each spelled as a word of the script.
func exports(variables []string) (lines []string) {
	for _, setting := range variables {
		lines = append(lines, kit.Join("export", setting))
	}
	return lines
}
