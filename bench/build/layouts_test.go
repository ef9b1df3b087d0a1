//go:build linux

package build

import (
	"cmp"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/testenv"
)

// A layoutRun is a built cell with its layouts.
type layoutRun struct {
	*Layouts
	t     *testing.T
	plain Product
}

func (p *fixture) layouts(flags string, seed uint64, want LayoutMethod) layoutRun {
	p.t.Helper()
	b, cell, end := p.startRun(flags)
	p.t.Cleanup(end)
	plain, err := b.Build(p.t.Context(), cell)
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", flags, err, workload.AsFailure(err).Log)
	}
	l, err := b.Layouts(p.t.Context(), cell, seed)
	if err != nil {
		p.t.Fatalf("%s: %v", flags, err)
	}
	if l.Method != want {
		p.t.Fatalf("%s: the method is %d, because %q; want %d", flags, l.Method, l.Reason, want)
	}
	return layoutRun{l, p.t, plain}
}

// first makes the first layouts, and checks that each prints what the plain program does.
func (r layoutRun) first(count int) (programs []workload.Program) {
	r.t.Helper()
	want := printedBy(r.t, r.plain.Program)
	programs = r.unrun(count)
	for n, p := range programs {
		if got := printedBy(r.t, p); got != want {
			r.t.Fatalf("layout %d printed %q, and the plain program %q", n, got, want)
		}
	}
	return programs
}

func printedBy(t *testing.T, p workload.Program) string {
	t.Helper()
	dir := t.TempDir()
	for name, file := range p.Files {
		if err := os.Symlink(cmp.Or(file.Link, file.Path), filepath.Join(dir, filepath.Base(name))); err != nil {
			t.Log(err)
		}
	}
	return testenv.Run(t, dir, "sh", "-c", `LD_LIBRARY_PATH=. exec "$0"`, p.Path)
}

// addressesIn gives the addresses of the symbols that start with any of the prefixes.
func addressesIn(t *testing.T, path string, prefixes ...string) map[string]uint64 {
	t.Helper()
	linkage, err := elfinfo.ReadLinkage(path)
	if err != nil {
		t.Fatal(err)
	}
	addresses := map[string]uint64{}
	for _, s := range linkage.Symbols {
		if driver.HasPrefix([]string{s.Name}, prefixes...) {
			addresses[s.Name] = s.Value
		}
	}
	if len(addresses) == 0 {
		t.Fatalf("no symbol starts with %s", prefixes)
	}
	return addresses
}

// addressesOver gives each symbol's address in each program, or in its library if one is named.
func addressesOver(t *testing.T, programs []workload.Program, library, prefix string) map[string][]uint64 {
	t.Helper()
	all := map[string][]uint64{}
	for _, p := range programs {
		for name, address := range addressesIn(t, cmp.Or(p.Files[library].Path, p.Path), prefix) {
			all[name] = append(all[name], address)
		}
	}
	return all
}

func inOrder(addresses map[string]uint64) []string {
	return slices.SortedFunc(maps.Keys(addresses), func(a, b string) int {
		return cmp.Or(cmp.Compare(addresses[a], addresses[b]), cmp.Compare(a, b))
	})
}

func distinct(addresses []uint64, modulus uint64) int {
	seen := map[uint64]bool{}
	for _, address := range addresses {
		seen[address%modulus] = true
	}
	return len(seen)
}

// checkStratified expects each function to move 16 bytes along its cache line
// with each layout, give or take less than slack.
func checkStratified(t *testing.T, functions map[string][]uint64, slack uint64) {
	t.Helper()
	for name, addresses := range functions {
		for n, address := range addresses {
			if off := (address - 16*uint64(n) - addresses[0] + slack) % 64; off > 2*slack {
				t.Errorf("%s is not stratified: %x", name, addresses)
				break
			}
		}
	}
}

// checkOrderKept expects the plain program's functions and variables, at their sizes, and its order of code.
func (r layoutRun) checkOrderKept(programs []workload.Program) {
	r.t.Helper()
	want := inOrder(addressesIn(r.t, r.plain.Program.Path, "fn_", "cold_", "main"))
	symbols, _ := elfinfo.SymbolDigest(r.plain.Program.Path)
	for n, p := range programs {
		if got, err := elfinfo.SymbolDigest(p.Path); err != nil || got != symbols {
			r.t.Errorf("layout %d has other symbols or sizes than the plain program: %v", n, err)
		}
		if got := inOrder(addressesIn(r.t, p.Path, "fn_", "cold_", "main")); !slices.Equal(got, want) {
			r.t.Errorf("layout %d has the order %s, and the plain program %s", n, got, want)
		}
	}
}

const kept = "__attribute__((noinline, used)) "

// part is a source file with two functions, a cold one, and a variable of each kind.
func part(name string, factor int) string {
	return strings.NewReplacer("NAME", name, "KEPT ", kept, "FACTOR", fmt.Sprint(factor)).Replace(`
const int ro_NAME[8] = {FACTOR, 2, 3, 4, 5, 6, 7, 8};
int data_NAME[8] = {FACTOR}, bss_NAME[8];
KEPT __attribute__((cold)) int cold_NAME(int x) { return x * FACTOR + 1; }
KEPT int fn_NAME_inner(int x) {
	int n = 0;
	while (x > 1) { x = x % 2 ? 3 * x + 1 : x / 2; n += FACTOR + ro_NAME[x & 7]; bss_NAME[n & 7]++; }
	return n;
}
KEPT int fn_NAME(int x) { data_NAME[x & 7] += x; return fn_NAME_inner(x) * FACTOR + data_NAME[1] + bss_NAME[2]; }
`)
}

// threeParts has a function that is aligned to a cache line between a.c and c.c.
var threeParts = map[string]string{
	"a.c":       part("a", 3),
	"aligned.c": kept + "__attribute__((aligned(64))) int line(int x) { return x + 1; }",
	"b.c":       part("b", 5),
	"c.c":       part("c", 7),
	"main.c": `#include <stdio.h>
int fn_a(int), fn_b(int), fn_c(int), line(int);
int main(int argc, char **argv) {
	unsigned sum = 0;
	for (int i = 0; i < 2000 * argc; i++) sum += fn_c(i) + fn_a(i) + (i % 8 ? line(i) : fn_b(i));
	printf("%u\n", sum);
}
`,
}

// forEachLinker runs a test with each linker, and a compiler that can use it.
func forEachLinker(t *testing.T, test func(t *testing.T, cc, stage string)) {
	for _, name := range []string{"bfd", "gold", "lld", "mold"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == string(toolchain.LLD) {
				test(t, needClang(t).Driver, "+lld")
				return
			}
			testenv.Need(t, "ld."+name)
			test(t, "gcc", "+"+name)
		})
	}
}

func TestLayoutsAreStratifiedWithinALineAndIndependentOtherwise(t *testing.T) {
	forEachLinker(t, func(t *testing.T, cc, linker string) {
		r := newProject(t, cc, threeParts).layouts("-O2 "+linker, 1, ByRelinking)
		programs := r.first(12)
		r.checkOrderKept(programs)
		functions := addressesOver(t, programs, "", "fn_")
		checkStratified(t, functions, 0)
		checkStratified(t, addressesOver(t, programs, "", "main"), 0)
		var lines, pages, distances []uint64
		for n, address := range functions["fn_a"] {
			lines, pages = append(lines, address/64), append(pages, address/4096)
			distances = append(distances, functions["fn_c"][n]-address)
		}
		if distinct(lines, 64) < 8 || distinct(pages, 8) < 4 || distinct(distances, 1<<20) < 5 {
			t.Errorf("too few choices: fn_a at %x, and fn_c after it by %x", functions["fn_a"], distances)
		}
		for _, prefix := range []string{"ro_", "data_", "bss_"} {
			for name, addresses := range addressesOver(t, programs, "", prefix+"b") {
				if distinct(addresses, 4096) < 8 || distinct(addresses, 16) != 1 {
					t.Errorf("%s lies at %x", name, addresses)
				}
			}
		}
	})
}

func TestUnalignedFunctionsAlsoMoveBySingleBytes(t *testing.T) {
	forEachLinker(t, func(t *testing.T, cc, linker string) {
		programs := newProject(t, cc, threeParts).layouts("-Os -ffunction-sections "+linker, 1, ByRelinking).first(12)
		functions := addressesOver(t, programs, "", "fn_")
		checkStratified(t, functions, 15)
		var distances []uint64
		for n, address := range functions["fn_b"] {
			distances = append(distances, address-functions["fn_b_inner"][n])
		}
		if distinct(functions["fn_c"], 16) < 5 || distinct(distances, 1<<20) < 5 {
			t.Errorf("fn_c lies at %x, and the functions of one file %x apart", functions["fn_c"], distances)
		}
	})
}

func TestLayoutsFoldAndCollectWhatThePlainLinkDid(t *testing.T) {
	forEachLinker(t, func(t *testing.T, cc, linker string) {
		p := newProject(t, cc, threeParts)
		const twin = "int fn_%s(int x) { int n = 1; while (x-- > 0) n = n * 31 + x; return n; }\n"
		p.write(map[string]string{
			"aligned.c": fmt.Sprintf(twin, "dead") + "int fn_one(int), fn_two(int);\n" +
				"int line(int x) { return fn_one(x % 5) + fn_two(x % 3); }",
			"b1.c": fmt.Sprintf(twin, "one"),
			"d.c":  fmt.Sprintf(twin, "two"),
		})
		flags := "-O2 +gc-sections " + linker
		folds := linker != "+bfd"
		if folds {
			flags += " +icf"
		}
		r := p.layouts(flags, 1, ByRelinking)
		programs := r.first(4)
		r.checkOrderKept(programs)
		functions := addressesOver(t, programs, "", "fn_")
		checkStratified(t, functions, 0)
		if functions["fn_dead"] != nil {
			t.Error("the dead function is back")
		}
		// mold keeps no symbol for a function that it has folded.
		if two := functions["fn_two"]; folds && two != nil && !slices.Equal(functions["fn_one"], two) {
			t.Errorf("the twins lie at %x and %x", functions["fn_one"], two)
		}
	})
}

func TestAChosenOrderMovesAsAWhole(t *testing.T) {
	clang := needClang(t).Driver
	for _, test := range []struct{ cc, flags string }{
		{"gcc", "+order +bfd"},
		{"gcc", "+order +gold"},
		{clang, "+order"},
		{clang, "+propeller"},
		// lld sorts by the call graph.
		{clang, "-ffunction-sections +pgo"},
		{clang, "+thinlto +pgo"},
	} {
		t.Run(test.flags, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, test.cc, threeParts)
			p.write(map[string]string{"aligned.c": kept + "int line(int x) { return x + 1; }"})
			r := p.layouts("-O2 "+test.flags, 1, ByRelinking)
			programs := r.first(4)
			r.checkOrderKept(programs)
			checkStratified(t, addressesOver(t, programs, "", "fn_"), 0)
			r.checkDense(programs, "fn_a_inner", "fn_c_inner")
		})
	}
}

// checkDense expects two functions to stay as far apart as in the plain program.
func (r layoutRun) checkDense(programs []workload.Program, a, b string) {
	r.t.Helper()
	plain := addressesIn(r.t, r.plain.Program.Path, "fn_")
	for n, p := range programs {
		now := addressesIn(r.t, p.Path, "fn_")
		if got, want := int64(now[a]-now[b]), int64(plain[a]-plain[b]); got != want || want == 0 {
			r.t.Errorf("in layout %d %s and %s are %d bytes apart, not %d", n, a, b, got, want)
		}
	}
}

func TestHotCodeStaysDense(t *testing.T) {
	p := newProject(t, "gcc", threeParts)
	p.write(map[string]string{
		"a.c": strings.ReplaceAll(part("a", 3), "noinline", "noinline, hot"),
		"c.c": strings.ReplaceAll(part("c", 7), "noinline", "noinline, hot"),
	})
	r := p.layouts("-O2", 1, ByRelinking)
	programs := r.first(4)
	checkStratified(t, addressesOver(t, programs, "", "fn_"), 0)
	r.checkDense(programs, "fn_a", "fn_c")
}

func TestEditingOneFileLeavesTheOthersAtTheirOffsets(t *testing.T) {
	forEachLinker(t, func(t *testing.T, cc, linker string) {
		p := newProject(t, cc, threeParts)
		p.write(map[string]string{"c.c": part("c", 7) + `__asm__(".text\n.skip 40000");`})
		before := addressesOver(t, p.layouts("-O2 "+linker, 7, ByRelinking).first(3), "", "fn_c")
		p.write(map[string]string{"b.c": part("b", 5) + part("more", 9)})
		after := addressesOver(t, p.layouts("-O2 "+linker, 7, ByRelinking).first(3), "", "fn_c")
		reseeded := addressesOver(t, p.layouts("-O2 "+linker, 8, ByRelinking).first(3), "", "fn_c")
		for n, address := range before["fn_c"] {
			if (address-after["fn_c"][n])%4096 != 0 || (address-reseeded["fn_c"][n])%4096 == 0 {
				t.Errorf("fn_c was at %x, is at %x, and with another seed at %x",
					address, after["fn_c"][n], reseeded["fn_c"][n])
			}
		}
	})
}

func TestPaddingIsASmallShareOfTheCode(t *testing.T) {
	var source strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&source, `__asm__(".section .text.f%d,\"ax\"\n.balign 16\n.skip %d\n.text");`, i, 20+i%7*i%900)
	}
	r := newProject(t, "gcc", map[string]string{"m.c": printing(source.String(), "1")}).layouts("-O2", 1, ByRelinking)
	for n, p := range r.first(4) {
		info, err := elfinfo.Read(p.Path)
		if plain := r.plain.Info.TextSize; err != nil || info.TextSize > plain+plain/8+10*4096 {
			t.Errorf("layout %d has %d bytes of code, and the plain program %d: %v", n, info.TextSize, plain, err)
		}
	}
}

func TestLayoutsAfterLTOGenerateNoCode(t *testing.T) {
	clang := needClang(t).Driver
	for _, test := range []struct{ cc, flags string }{
		{"gcc", "+lto"},
		{"gcc", "-g -flto-partition=1to1 +lto +gold"},
		{"gcc", "+lto +mold"},
		{"gcc", "+lto +static"},
		{clang, "-g +lto"},
		{clang, "+thinlto"},
		{clang, "+thinlto +static"},
		{clang, "+thinlto +bfd"},
	} {
		t.Run(filepath.Base(test.cc)+test.flags, func(t *testing.T) {
			t.Parallel()
			r := newProject(t, test.cc, threeParts).layouts("-O2 -ffunction-sections "+test.flags, 1, ByRelinking)
			record := r.built.artifact.Links[""]
			if len(record.Generated) == 0 || strings.Contains(strings.Join(record.Command, " "), "plugin") {
				t.Errorf("the layouts are linked by %s from %s", record.Command, record.Generated)
			}
			programs := r.first(4)
			r.checkOrderKept(programs)
			checkStratified(t, addressesOver(t, programs, "", "fn_"), 0)
		})
	}
}

func TestRewritesApplyToEachLayout(t *testing.T) {
	needClang(t)
	for flags, section := range map[string]string{
		"+strip":          ".text",
		"+bolt +strip":    ".bolt.org.text",
		"+bolt +training": ".bolt.org.text",
		"+pgo +training":  ".text",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			images := map[string]bool{}
			for _, p := range newProject(t, "gcc", threeParts).layouts("-O2 "+flags, 1, ByRelinking).first(3) {
				info, err := elfinfo.Read(p.Path)
				if err != nil || !info.HasSection(section) ||
					info.HasSection(".symtab") == strings.Contains(flags, "strip") {
					t.Errorf("a layout has the sections %v: %v", info.Sections, err)
				}
				if (p.Profiling != nil) != (flags == "+pgo +training") {
					t.Error("a layout is not run as the plain program is")
				}
				images[info.Image] = true
			}
			if len(images) != 3 {
				t.Errorf("three layouts gave %d images", len(images))
			}
		})
	}
}

func TestBoltsLayoutsMoveWhatItOptimisesAndWhatItLeaves(t *testing.T) {
	for _, major := range []int{16, 19, 22} {
		needBolt(t, major)
		for _, cc := range []string{"gcc", fmt.Sprint("clang-", major)} {
			flags := fmt.Sprintf("-O2 +bolt=%d +bolt=-skip-funcs=fn_b_inner", major)
			r := newProject(t, cc, threeParts).layouts(flags, 1, ByRelinking)
			programs := r.first(4)
			checkStratified(t, addressesOver(t, programs, "", "fn_b_inner"), 0)
			hot := []string{"fn_a", "fn_c", "main", "line"}
			order := inOrder(addressesIn(t, r.plain.Program.Path, hot...))
			for n, p := range programs {
				if got := inOrder(addressesIn(t, p.Path, hot...)); !slices.Equal(got, order) {
					t.Errorf("%s %s: layout %d has the order %s, not %s", cc, flags, n, got, order)
				}
			}
			// The padding follows the first of BOLT's functions.
			for _, name := range []string{order[1], "data_b"} {
				if addresses := addressesOver(t, programs, "", name)[name]; distinct(addresses, 1<<20) < 3 {
					t.Errorf("%s %s: %s lies at %x", cc, flags, name, addresses)
				}
			}
		}
	}
}

func TestARebuiltLayoutIsShiftedByBoltToo(t *testing.T) {
	needBolt(t, 19)
	p := newProject(t, "gcc", threeParts)
	p.origin = "build: cc *.c -o app && echo payload >> app, binary: app"
	programs := p.layouts("-O2 +bolt=19", 1, ByRebuilding).first(3)
	if addresses := addressesOver(t, programs, "", "fn_b")["fn_b"]; distinct(addresses, 1<<20) < 3 {
		t.Errorf("fn_b lies at %x", addresses)
	}
}

func TestLayoutsOfAnotherTargetAndOfCXX(t *testing.T) {
	t.Run("-m32", func(t *testing.T) {
		p := newProject(t, "gcc", threeParts)
		if exec.Command("sh", "-c", "cd "+p.dir+" && gcc -m32 *.c -o ../app32 && ../app32").Run() != nil {
			testenv.Lacks(t, "gcc-multilib")
		}
		programs := p.layouts("-O2 -m32", 1, ByRelinking).first(4)
		checkStratified(t, addressesOver(t, programs, "", "fn_"), 0)
	})
	testenv.Need(t, "g++")
	forEachLinker(t, func(t *testing.T, cc, linker string) {
		const shared = `#include <stdio.h>
extern "C" inline __attribute__((noinline)) int fn_shared(int x) { if (x > 2) throw x; return printf("%d\n", x); }
`
		programs := newProject(t, cc, map[string]string{
			"a.cc": shared + "int first = fn_shared(1);",
			"b.cc": shared + "int second = fn_shared(2);\nint main() { try { fn_shared(3); } catch (int) { puts(\"caught\"); } }",
		}).layouts("-O2 "+linker, 1, ByRelinking).first(4)
		checkStratified(t, addressesOver(t, programs, "", "fn_shared"), 0)
	})
}

// unrun makes the first layouts, all at once, and does not run them.
func (r layoutRun) unrun(count int) (programs []workload.Program) {
	r.t.Helper()
	programs = make([]workload.Program, count)
	var group errgroup.Group
	for n := range count {
		group.Go(func() error {
			layout, err := r.Link(r.t.Context(), n)
			programs[n] = layout.Program
			return err
		})
	}
	if err := group.Wait(); err != nil {
		r.t.Fatalf("%v\n%s", err, workload.AsFailure(err).Log)
	}
	return programs
}

func TestLayoutsOfCrossCompiledPrograms(t *testing.T) {
	clang := needClang(t).Driver
	for _, target := range []string{"aarch64-linux-gnu", "powerpc-linux-gnu"} {
		p := newProject(t, clang, map[string]string{"a.c": part("a", 3), "b.c": part("b", 5)})
		r := p.layouts("-O2 --target="+target+" -nostdlib -static -Wl,-e,fn_a", 1, ByRelinking)
		programs := r.unrun(4)
		r.checkOrderKept(programs)
		// Instructions are 4 bytes, and so may be a function's alignment.
		checkStratified(t, addressesOver(t, programs, "", "fn_"), 12)
	}
}

func TestAnObjectWithMoreSectionsThanASymbolCanNumberIsPadded(t *testing.T) {
	var source strings.Builder
	for i := range int(elf.SHN_LORESERVE) {
		fmt.Fprintf(&source, ".section .text.f%d,\"ax\"\n.skip 1\n", i)
	}
	for _, name := range []string{"fn_a", "fn_b"} {
		fmt.Fprintf(&source, ".section .text.%s,\"ax\"\n.balign 16\n.type %[1]s,%%function\n%[1]s: .skip 9000\n", name)
	}
	p := newProject(t, needClang(t).Driver, map[string]string{"many.s": source.String(), "m.c": printing("", "1")})
	p.origin = "sources: [many.s, m.c]"
	functions := addressesOver(t, p.layouts("-O2", 1, ByRelinking).first(4), "", "fn_")
	checkStratified(t, functions, 0)
	var distances []uint64
	for n, address := range functions["fn_b"] {
		distances = append(distances, address-functions["fn_a"][n])
	}
	if distinct(distances, 1<<20) < 2 {
		t.Errorf("the last two sections stay %d bytes apart", distances)
	}
}

// partsMakefile puts a part in each kind of library, and leaves no object behind.
const partsMakefile = `app: main.o aligned.o a.o b.o c.c
	ar rc liba.a a.o
	ar rcT thin.a b.o
	$(CC) -shared -fPIC -Wl,-soname,libc1.so c.c -o libc1.so
	$(CC) main.o aligned.o -L. -la thin.a -lc1 -Wl,-rpath,$(CURDIR) -o linked
	mv linked app
	rm aligned.o liba.a
`

const partsCMake = `cmake_minimum_required(VERSION 3.13)
project(app C)
add_library(ab STATIC a.c b.c)
add_library(c1 SHARED c.c)
add_executable(app main.c aligned.c)
target_link_libraries(app ab c1)
`

const partsMeson = `project('app', 'c')
executable('app', 'main.c', 'aligned.c', link_with: [static_library('ab', 'a.c', 'b.c'), shared_library('c1', 'c.c')])
`

func TestAProjectAndItsLibrariesAreRelinked(t *testing.T) {
	testenv.Need(t, "make", "cmake", "meson")
	withCompiler(t, "gcc", func(t *testing.T, cc string) {
		for _, test := range []struct{ origin, flags, library string }{
			{"build: make, binary: app", "-O2", "libc1.so"},
			{"build: make, binary: app", "-O2 -ffunction-sections +lto", "libc1.so"},
			{"build: cmake -B b && cmake --build b, binary: b/app", "-O2", "b/libc1.so"},
			{"build: meson setup b && ninja -C b, binary: b/app", "-O2 -ffunction-sections +lto", "b/libc1.so"},
			{"build: cc *.c -o app, binary: app", "-O2", ""},
		} {
			p := newProject(t, cc, threeParts)
			p.write(
				map[string]string{"Makefile": partsMakefile, "CMakeLists.txt": partsCMake, "meson.build": partsMeson},
			)
			p.origin = test.origin
			p.build(test.flags)
			r := p.layouts(test.flags, 1, ByRelinking)
			if !r.plain.Cached {
				t.Error("the second run built again")
			}
			programs := r.first(4)
			checkStratified(t, addressesOver(t, programs, "", "fn_"), 0)
			checkStratified(t, addressesOver(t, programs, test.library, "fn_c"), 0)
			r.Close()
			if _, err := os.Stat(programs[0].Path); err == nil {
				t.Error("a layout is left after Close")
			}
		}
	})
}

func TestAProjectThatStripsItsProgramIsRelinked(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, threeParts)
		p.origin = "build: cc -g *.c -o linked && strip linked && cp linked app, binary: app"
		checkStratified(t, addressesOver(t, p.layouts("-O2", 1, ByRelinking).first(4), "", "fn_"), 0)
	})
}

func TestAProjectThatEditsItsProgramIsRebuiltWhateverTheSeed(t *testing.T) {
	p := newProject(t, "gcc", threeParts)
	p.write(map[string]string{"aligned.c": "int line(int x) { return x + 1; }"})
	// Each build attaches another number, and so has another place in the cache.
	p.origin = "build: cc *.c -o app && date +%s%N >> app, binary: app"
	r := p.layouts("-O2", 1, ByRebuilding)
	if !strings.Contains(r.Reason, "changes it after linking") {
		t.Errorf("the reason is %q", r.Reason)
	}
	programs := r.first(4)
	checkStratified(t, addressesOver(t, programs, "", "fn_"), 0)
	for n, again := range p.layouts("-O2", 2, ByRebuilding).first(4) {
		if again.Path != programs[n].Path {
			t.Errorf("the second run built layout %d again", n)
		}
	}
}

func TestALinkThatTheDriverHidesIsRebuilt(t *testing.T) {
	p := newProject(t, "gcc", threeParts)
	p.sh(
		`printf '#!/bin/sh\ncase "$*" in *-###*) exec gcc "$@";; esac\nexec gcc "$@" -Wl,-z,now\n' > ../cc; chmod +x ../cc`,
	)
	p.compiler = p.root + "/cc"
	r := p.layouts("-O2", 1, ByRebuilding)
	if !strings.Contains(r.Reason, "gives other code") {
		t.Errorf("the reason is %q", r.Reason)
	}
	f, err := elf.Open(r.first(1)[0].Path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if flags, _ := f.DynValue(elf.DT_FLAGS); len(flags) == 0 || elf.DynFlag(flags[0])&elf.DF_BIND_NOW == 0 {
		t.Error("the layout lacks what the wrapper adds")
	}
}
