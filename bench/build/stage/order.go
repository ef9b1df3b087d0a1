//go:build linux

package stage

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	profiles "github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/matrix"
)

func init() {
	register(definition{
		name:     "order",
		phase:    orderingCode,
		rank:     20,
		traits:   ordersFunctions,
		excludes: ordersFunctions | ignoresOrderFiles,
		create:   withoutArguments[order],
	})
}

//go:embed runtime/first_call.c
var firstCallRuntime string

// firstCallHooks run after inlining, so the traced build has the final one's functions.
var firstCallHooks = map[toolchain.Family]string{
	toolchain.GCC:   "-fsanitize-coverage=trace-pc",
	toolchain.Clang: "-finstrument-function-entry-bare",
}

// order links functions in the order of their first calls, so that start-up
// reads few pages.
type order struct{ symbols profiles.Order }

func (s *order) require(ctx context.Context, c *cell, r *draft) error {
	r.add("-ffunction-sections")
	return c.needLinker(ctx, r, toolchain.BFD, toolchain.LLD, toolchain.Gold)
}

func (s *order) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	runtime, err := compileRuntime(ctx, c, r, "first_call.c", firstCallRuntime)
	if err != nil {
		return trainingBuild{}, fmt.Errorf("compiling the tracer: %w", err)
	}
	tracing := r.With(firstCallHooks[c.Toolchain.Family])
	tracing.Link = slices.Concat(r.Link, []string{runtime})
	traced, err := c.Make(ctx, tracing)
	if err != nil {
		return trainingBuild{}, fmt.Errorf("traced build: %w", err)
	}
	return trainingBuild{traced, training{
		env:    func(dir string) []string { return []string{"OPTBENCH_TRACE=" + filepath.Join(dir, "first.calls")} },
		suffix: ".calls",
	}}, nil
}

// orderOptions come before the name of each linker's order file.
var orderOptions = map[toolchain.LinkerName]string{
	toolchain.BFD:  "-Wl,-T,",
	toolchain.Gold: "-Wl,--section-ordering-file=",
	toolchain.LLD:  orderBySymbols,
}

func (s *order) feed(ctx context.Context, c *cell, r *driver.Recipe) error {
	traced, err := s.buildForTraining(ctx, c, *r)
	if err != nil {
		return err
	}
	traces, err := c.train(ctx, traced.artifact, traced.training)
	if err != nil {
		return err
	}
	// This build is the same as the control's. It shows the final names of the functions, and their cold parts.
	unordered, err := c.Make(ctx, *r)
	if err != nil {
		return err
	}
	file := filepath.Join(c.Out, "order.txt")
	r.Link = slices.Concat(r.Link, []string{orderOptions[r.Linker.Name] + file})
	return c.Do(step.Step{Inputs: traces, Outputs: []string{file}}, func() error {
		code, err := codeMaps(unordered)
		if err != nil {
			return err
		}
		all := slices.Concat(code...)
		called, err := readFirstCalls(c.Path(traces[0]), traced.artifact)
		if err != nil {
			return err
		}
		s.symbols = called.Respell(all)
		if len(s.symbols) == 0 {
			return errors.New("the trace names no function of this program; the training command must run $BIN")
		}
		switch r.Linker.Name {
		case toolchain.BFD:
			return c.Write(file, s.symbols.LinkerScript(all))
		case toolchain.Gold:
			return c.Write(file, s.symbols.SectionFile(all))
		default:
			return c.Write(file, s.symbols.SymbolFile())
		}
	})
}

// compileRuntime returns the object of a source that a training build is linked with.
func compileRuntime(ctx context.Context, c *cell, r driver.Recipe, name, source string) (string, error) {
	// Of the workload's own flags, only those that choose the machine apply.
	machine := slices.DeleteFunc(slices.Clone(r.Project), func(flag string) bool {
		return flag == "-mllvm" || !driver.HasPrefix([]string{flag}, "-m", "--target=", "--sysroot=")
	})
	flags := slices.Concat(machine, r.Plain, []string{"-O2", "-fPIC", "-w", "-std=gnu11", "-x", "c"})
	return cc.CompileText(ctx, c.Cell, driver.ForLanguage(flags, matrix.C), name, source)
}

// readFirstCalls returns the functions of a traced build, in the order in which the trace at path first names them.
func readFirstCalls(path string, traced *driver.Artifact) (profiles.Order, error) {
	trace, errTrace := os.ReadFile(path)
	code, errCode := codeMaps(traced)
	if err := errors.Join(errTrace, errCode); err != nil {
		return nil, err
	}
	modules := map[string]profiles.CodeMap{"": code[0]}
	for i, im := range traced.Images()[1:] {
		modules[im.Name] = code[i+1]
		// The loader knows a library by the link that has its soname.
		for name, file := range traced.Files {
			link := filepath.Base(name)
			isSoname := file.Link != "" && strings.HasPrefix(im.Name, link)
			if isSoname || filepath.Base(file.Link) == im.Name {
				modules[link] = code[i+1]
			}
		}
	}
	return profiles.FirstCalls(string(trace), func(module string) profiles.CodeMap { return modules[module] })
}

func (s *order) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	code, err := codeMaps(a.Unstripped())
	if err != nil {
		return "", err
	}
	placed, err := checkOrder(s.symbols, code)
	total := 0
	for _, m := range code {
		total += m.Functions()
	}
	return fmt.Sprintf("%d of %d functions ran; %d lie in first-call order", placed.Found, total, placed.InOrder), err
}

// orderBySymbols comes before the name of lld's order file. One file serves
// every link of a build, so each lacks some of its symbols.
const orderBySymbols = "-Wl,--no-warn-symbol-ordering,--symbol-ordering-file="

// codeMaps reads the functions of each of a's images.
func codeMaps(a *driver.Artifact) (code []profiles.CodeMap, err error) {
	for _, im := range a.Images() {
		m, err := profiles.ReadCodeMap(im.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; leave stripping to +strip", im.Name, err)
		}
		code = append(code, m)
	}
	return code, nil
}

// checkOrder fails unless most functions lie in the given order. It cannot ask for all of them, because the linker
// does not move a function whose source names its section.
func checkOrder(o profiles.Order, code []profiles.CodeMap) (total profiles.Placement, err error) {
	for _, m := range code {
		p := o.Check(m)
		total.Found += p.Found
		total.InOrder += p.InOrder
	}
	if 2*total.InOrder <= total.Found {
		err = fmt.Errorf(
			"only %d of %d functions lie in order; a linker script, a compiler wrapper or another flag overrode it",
			total.InOrder, total.Found,
		)
	}
	return total, err
}
