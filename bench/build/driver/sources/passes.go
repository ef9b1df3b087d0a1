//go:build linux

package sources

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
)

func passLimit(passes int) []string {
	return []string{"-mllvm", "-opt-bisect-limit=" + strconv.Itoa(passes)}
}

// optimiseUpTo runs the first passes of a clang command that ends in "-c SOURCE -o OBJECT". It returns the command
// that turns the resulting IR into the object. If this were one step, the limit would also switch off the code
// generator's own optimisations, which would hide the effect of any one pass.
func optimiseUpTo(
	ctx context.Context,
	c *driver.Cell,
	tool step.Tool,
	passes int,
) (finish []string, log string, err error) {
	args := tool.Args
	end := len(args) - len([]string{"-c", "SOURCE", "-o", "OBJECT"})
	compiler := args[:end]
	source, object := args[end+1], args[end+3]
	tool.Args = slices.Concat(compiler, passLimit(passes), []string{"-emit-llvm", "-c", source, "-o", object + ".bc"})
	_, log, err = c.RunTool(ctx, tool)
	generate := []string{"-Xclang", "-disable-llvm-passes", "-x", "ir", "-c", object + ".bc", "-o", object}
	return slices.Concat(compiler, generate), log, err
}

// A Pass is one run of an LLVM pass, on a function, loop or module.
type Pass struct{ Name, On string }

var runningPass = regexp.MustCompile(`(?m)^BISECT: running pass \(\d+\) (.*?) on (.*)$`)

// Passes returns what clang runs on the IR of a source, in the order that [matrix.Exception] counts.
func Passes(ctx context.Context, c *driver.Cell, r driver.Recipe, source string) (passes []Pass, err error) {
	command, err := compileCommand(c, r, source)
	if err != nil {
		return nil, err
	}
	args := slices.Concat(command, c.FlagSet.Exceptions[source].Flags)
	args = append(args, "-c", source, "-o", objectName(c, source))
	const allPasses = -1
	_, log, err := optimiseUpTo(ctx, c, step.Tool{Args: args}, allPasses)
	for _, m := range runningPass.FindAllStringSubmatch(log, -1) {
		passes = append(passes, Pass{m[1], m[2]})
	}
	return passes, err
}
