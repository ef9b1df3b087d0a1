//go:build linux

package build

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{
		name: "order", rank: 61, trains: true,
		// BOLT and Propeller order functions themselves, and mold takes no order.
		excludes: []string{"bolt", "propeller", string(mold)},
		create:   plain(func(string) stage { return new(order) }),
	})
}

//go:embed runtime/first_call.c
var firstCallRuntime string

// firstCallHooks run after inlining, so the traced build has the final one's functions.
var firstCallHooks = map[Family]string{GCC: "-fsanitize-coverage=trace-pc", Clang: "-finstrument-function-entry-bare"}

// order links functions in the order of their first calls, so that start-up
// reads few pages.
type order struct{ symbols profiles.Order }

func (s *order) require(ctx context.Context, j *job, r *recipe) error {
	j.add(r, "-ffunction-sections")
	return j.needLinker(ctx, r, bfd, lld, gold)
}

func (s *order) feed(ctx context.Context, j *job, r *recipe) error {
	runtime, err := compileTracer(ctx, j, *r)
	if err != nil {
		return fmt.Errorf("compiling the tracer: %w", err)
	}
	tracing := r.with(firstCallHooks[j.tc.Family])
	tracing.link = slices.Concat(r.link, []string{runtime})
	traced, err := j.make(ctx, tracing)
	if err != nil {
		return fmt.Errorf("traced build: %w", err)
	}
	traces, err := j.train(ctx, traced, training{
		env:    func(dir string) []string { return []string{"OPTBENCH_TRACE=" + filepath.Join(dir, "first.calls")} },
		suffix: ".calls",
	})
	if err != nil {
		return err
	}
	// This is the control's build. It has the final names and cold parts.
	unordered, err := j.make(ctx, *r)
	if err != nil {
		return err
	}
	file := filepath.Join(j.out, "order.txt")
	option := map[linkerName]string{bfd: "-Wl,-T,", gold: "-Wl,--section-ordering-file=", lld: orderBySymbols}[r.linker.name]
	if r.link = slices.Concat(r.link, []string{option + file}); j.dry {
		return nil
	}
	code, err := codeMaps(unordered)
	if err != nil {
		return err
	}
	all := slices.Concat(code...)
	if s.symbols, err = readFirstCalls(j.tree.Path(traces[0]), traced); err != nil {
		return err
	}
	if s.symbols = s.symbols.Respell(all); len(s.symbols) == 0 {
		return errors.New("the trace names no function of this program; the training command must run $BIN")
	}
	text := s.symbols.SymbolFile()
	switch r.linker.name {
	case bfd:
		text = s.symbols.LinkerScript(all)
	case gold:
		text = s.symbols.SectionFile(all)
	default:
	}
	return os.WriteFile(j.tree.Path(file), []byte(text), 0o666)
}

// compileTracer gives the object that holds the hooks.
func compileTracer(ctx context.Context, j *job, r recipe) (string, error) {
	source, object := filepath.Join(j.out, "first_call.c"), filepath.Join(j.out, "first_call.o")
	// Of the workload's own flags, only those that choose the machine apply.
	machine := slices.DeleteFunc(slices.Clone(r.project), func(flag string) bool {
		return flag == "-mllvm" || !hasPrefix([]string{flag}, "-m", "--target=", "--sysroot=")
	})
	driver := forLanguage(
		slices.Concat([]string{j.tc.Driver}, machine, r.plain, []string{"-O2", "-fPIC", "-w", "-std=gnu11", "-x", "c"}),
		false,
	)
	args := slices.Concat(driver, []string{"-c", source, "-o", object})
	if j.list(args...); j.dry {
		return object, nil
	}
	p, err := j.plan(ctx, driver, ".c")
	if err != nil {
		return "", err
	}
	_, err = derive(
		j,
		p.and(inputs{words: append(args, firstCallRuntime)}),
		[]string{object},
		func() (none struct{}, err error) {
			if err = os.WriteFile(j.tree.Path(source), []byte(firstCallRuntime), 0o666); err == nil {
				_, _, err = j.run(ctx, args...)
			}
			return none, err
		},
	)
	return object, err
}

func readFirstCalls(path string, traced *artifact) (profiles.Order, error) {
	trace, errTrace := os.ReadFile(path)
	code, errCode := codeMaps(traced)
	if err := errors.Join(errTrace, errCode); err != nil {
		return nil, err
	}
	modules := map[string]profiles.CodeMap{"": code[0]}
	for i, im := range traced.images()[1:] {
		modules[im.name] = code[i+1]
		// The loader knows a library by the link that has its soname.
		for name, file := range traced.files {
			if link := filepath.Base(
				name,
			); file.Link != "" && strings.HasPrefix(im.name, link) ||
				filepath.Base(file.Link) == im.name {
				modules[link] = code[i+1]
			}
		}
	}
	return profiles.FirstCalls(string(trace), func(module string) profiles.CodeMap { return modules[module] })
}

func (s *order) prove(_ context.Context, j *job, a *artifact) (string, error) {
	code, err := codeMaps(j.unstripped(a))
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
func codeMaps(a *artifact) (code []profiles.CodeMap, err error) {
	for _, im := range a.images() {
		m, err := profiles.ReadCodeMap(im.path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; leave stripping to +strip", im.name, err)
		}
		code = append(code, m)
	}
	return code, nil
}

// checkOrder fails unless most functions lie as they were told to. Those in
// sections that the source names cannot.
func checkOrder(o profiles.Order, code []profiles.CodeMap) (total profiles.Placement, err error) {
	for _, m := range code {
		p := o.Check(m)
		total.Found, total.InOrder = total.Found+p.Found, total.InOrder+p.InOrder
	}
	if 2*total.InOrder <= total.Found {
		err = fmt.Errorf(
			"only %d of %d functions lie in order; a linker script, a compiler wrapper or another flag overrode it",
			total.InOrder,
			total.Found,
		)
	}
	return total, err
}

// unstripped gives the final artifact a as it was while it had symbols.
func (j *job) unstripped(a *artifact) *artifact {
	if s, ok := j.stage("strip").(*strip); ok && s.before != nil {
		return s.before
	}
	return a
}
