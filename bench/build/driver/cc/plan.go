//go:build linux

package cc

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/memo"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cmdline"
)

// A Compiler compiles and links for one cell, whichever driver asks.
type Compiler struct {
	cell  *driver.Cell
	plans memo.Map[string, Plan]
}

// New returns the compiler of a cell.
func New(c *driver.Cell) *Compiler { return &Compiler{cell: c} }

// A Plan is what a compiler says that it would run under some flags. It shows the effect of wrappers, of spec and
// configuration files, and of -march=native.
type Plan struct {
	step.Inputs
	Driver []string
	Text   string
	// Args holds the words of the commands in text.
	Args []string
}

// Plan asks a compiler's command about one input with the extension ext; ".o" is linked.
func (cc *Compiler) Plan(ctx context.Context, compiler []string, ext string) (Plan, error) {
	question := strings.Join(compiler, "\x00") + "\x00" + ext
	p, err := cc.plans.Get(question, func() (Plan, error) { return askPlan(ctx, cc.cell, compiler, ext) })
	// The caller may append to its copy.
	p.Inputs = p.And(step.Inputs{})
	return p, err
}

func askPlan(ctx context.Context, c *driver.Cell, compiler []string, ext string) (Plan, error) {
	probe := filepath.Join(c.Tmp(), "probe"+ext)
	if err := os.WriteFile(c.Path(probe), nil, 0o666); err != nil {
		return Plan{}, err
	}
	args := slices.Concat(compiler[:1], []string{probe}, compiler[1:], []string{"-###", "-o", probe + ".out"})
	if ext != ".o" {
		args = slices.Concat(compiler, []string{"-###", "-c", probe, "-o", probe + ".out"})
	}
	text, err := toolchain.Ask(ctx, c.Tree.Dir, c.Env(), args...)
	if err != nil {
		return Plan{}, err
	}
	temporary := regexp.MustCompile(regexp.QuoteMeta(c.Tmp()) + `/[^\s"']*`)
	p := Plan{Driver: compiler, Text: temporary.ReplaceAllString(text, "TMP")}
	p.Words = []string{p.Text}
	if strings.Contains(strings.Join(compiler, " ")+p.Text, "=native") {
		// The plan does not resolve an option that the compiler only passes on, for example to a linker's plugin.
		p.Words = append(p.Words, c.Pool.CPU)
	}
	for line := range strings.Lines(p.Text) {
		if strings.HasPrefix(line, " ") {
			p.Args = append(p.Args, cmdline.ResponseWords(line)...)
		}
	}
	// Files that earlier steps made must be listed as inputs here. Tracing finds all other files.
	isTraced := func(file string) bool { return !strings.Contains(file, c.Out) }
	p.Files = slices.DeleteFunc(c.FilesNamed(compiler), isTraced)
	p.Words = append(p.Words, compiler[0])
	p.Env = toolchain.Environment()
	return p, nil
}
