//go:build linux

package build

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/optbench/optbench/matrix"
)

func passLimit(passes int) []string {
	return []string{"-mllvm", "-opt-bisect-limit=" + strconv.Itoa(passes)}
}

// optimiseUpTo runs the first passes of a clang command that ends in
// "-c SOURCE -o OBJECT", and gives the command that makes the object of the
// result. In one step, the limit would also switch off the code generator's
// own optimisations, and their loss would drown any pass's effect.
func (j *job) optimiseUpTo(ctx context.Context, args []string, passes int) (finish []string, log string, err error) {
	driver, source, object := args[:len(args)-4], args[len(args)-3], args[len(args)-1]
	_, log, err = j.run(
		ctx,
		slices.Concat(driver, passLimit(passes), []string{"-emit-llvm", "-c", source, "-o", object + ".bc"})...)
	return slices.Concat(
		driver,
		[]string{"-Xclang", "-disable-llvm-passes", "-x", "ir", "-c", object + ".bc", "-o", object},
	), log, err
}

// A Pass is one run of an LLVM pass, on a function, loop or module.
type Pass struct{ Name, On string }

var runningPass = regexp.MustCompile(`(?m)^BISECT: running pass \(\d+\) (.*?) on (.*)$`)

// Passes lists what clang runs on the IR of one of a cell's sources, in the
// order that [matrix.Exception] counts.
func (b *Builder) Passes(ctx context.Context, cell matrix.Cell, source string) (passes []Pass, err error) {
	j := &job{Builder: b, cell: cell}
	if j.tree, err = b.Tree(ctx, cell.Workload); err != nil {
		return nil, err
	}
	r, err := j.gather(ctx)
	if err != nil {
		return nil, err
	}
	release, err := j.claimFolder(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	driver, err := j.compiler(r, source)
	if err != nil {
		return nil, err
	}
	_, log, err := j.optimiseUpTo(
		ctx,
		slices.Concat(
			driver,
			cell.FlagSet.Exceptions[source].Flags,
			[]string{"-c", source, "-o", j.objectName(source)},
		),
		-1,
	)
	for _, m := range runningPass.FindAllStringSubmatch(log, -1) {
		passes = append(passes, Pass{m[1], m[2]})
	}
	return passes, err
}

var gccSetting = regexp.MustCompile(
	`(?m)^  (--param=[\w-]+=|-[fm][\w+-]+=?)(?:[\[<]\S*)?[ \t]+(\[(?:en|dis)abled\]|[^\s\[]+)[ \t]*$`,
)

// Settings asks gcc how each of its optimisations and parameters stands under
// flags. It gives, by the option's name, the flag that would set it so.
func (t *Toolchain) Settings(ctx context.Context, flags []string) (map[string]string, error) {
	text, err := ask(
		ctx,
		"",
		environment(),
		slices.Concat(
			[]string{t.Driver},
			flags,
			[]string{"-c", "-Q", "--help=optimizers", "--help=params", "--help=target", "--help=common"},
		)...)
	settings := map[string]string{}
	for _, m := range gccSetting.FindAllStringSubmatch(text, -1) {
		switch name, value := m[1], m[2]; {
		case name[len(name)-1] == '=':
			settings[name] = name + value
		case value == "[enabled]":
			settings[name] = name
		case value == "[disabled]" && len(name) > 5 && name[2:5] == "no-":
			settings[name] = name[:2] + name[5:]
		case value == "[disabled]":
			settings[name] = name[:2] + "no-" + name[2:]
		}
	}
	return settings, err
}
