//go:build linux

package build

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

// makeProject has a static and a shared library, and flags of its own.
func makeProject(t *testing.T, cc, makefileCC string) *fixture {
	testenv.Need(t, "make")
	files := maps.Clone(twoFiles)
	files["main.c"] = strings.Replace(files["main.c"], "sum += pick(i)", "sum += pick(i) + part(i)", 1)
	files["main.c"] = "#include <part.h>\n" + files["main.c"]
	files["../include/part.h"] = "int part(int);"
	files["part.c"] = "int part(int x) { return x % 7 ? x / 3 : 1; }\nint spare(int x) { return x; }"
	p := newProject(t, cc, files)
	p.write(map[string]string{"Makefile": "CC = " + makefileCC + "\nCFLAGS = -O3 -flto -I" + p.root + `/include
app: main.o libstep.a libpart.so
	$(CC) $(CFLAGS) -s main.o -L. -lstep -lpart -o $@
libstep.a: step.o
	ar rc $@ $^
libpart.so: part.c
	$(CC) $(CFLAGS) -shared -fPIC $< -o $@
`})
	p.origin = "build: make, binary: app"
	return p
}

func checkNotes(t *testing.T, product Product, want ...string) {
	t.Helper()
	for _, note := range want {
		if !slices.Contains(product.Notes, note) {
			t.Errorf("no note %q among %q", note, product.Notes)
		}
	}
}

func TestTheFlagSetBeatsAMakefilesOwnCompilerAndFlags(t *testing.T) {
	withCompiler(t, "gcc", func(t *testing.T, cc string) {
		p := makeProject(t, cc, "gcc")
		// What the user has built already must not be reused.
		p.sh("make")
		before := p.sh("ls -lA --full-time")
		plain := p.expectEvidence("-O1")
		checkNotes(
			t,
			plain,
			"all 3 objects were compiled with the flag set",
			"the flag set replaces the project's own -O3 -flto",
		)
		if marks := p.sh(
			"readelf -p .comment " + plain.Program.Files["libpart.so"].Path,
		); strings.Contains(
			marks,
			"clang",
		) != (cc != "gcc") {
			t.Errorf("the library was compiled by %s", marks)
		}
		if shipped := p.expectEvidence("project"); shipped.Info.Image == plain.Info.Image || len(shipped.Notes) != 1 {
			t.Errorf("project did not build as shipped: %q", shipped.Notes)
		}
		p.expectEvidence("-O2 +lto +pgo", "in all 3 objects", "matched 6 of 6")
		if p.sh("rm matrix.yaml"); p.sh("ls -lA --full-time | tail -n +2") != before[strings.Index(before, "\n")+1:] {
			t.Error("the user's folder has changed")
		}
	})
}

func TestAProjectIsRebuiltJustWhenAnInputChanges(t *testing.T) {
	testenv.Need(t, "pkg-config")
	p := makeProject(t, "gcc", "gcc")
	p.write(map[string]string{
		"../site.mk":       "",
		"../forced.h":      `#include "deep.h"`,
		"../deep.h":        "",
		"../bin/my-config": "#!/bin/sh\n",
		"../pc/dep.pc":     "Name: dep\nVersion: 1\nDescription:\n",
		"config.mk":        "CFLAGS += $(TEST_LEVEL) $(shell my-config; pkg-config --cflags dep) -include " + p.root + "/forced.h\ninclude " + p.root + "/site.mk\n",
	})
	p.sh("echo 'include config.mk' >> Makefile")
	t.Setenv("PATH", p.root+"/bin:"+os.Getenv("PATH"))
	t.Setenv("PKG_CONFIG_PATH", p.root+"/pc")
	p.build("-O1")
	for name, change := range map[string]func(){
		"a source":                 func() { p.sh("echo 'int more;' >> step.c") },
		"the Makefile":             func() { p.sh("echo 'CFLAGS += -g' >> Makefile") },
		"a header elsewhere":       func() { p.sh("echo 'int other(void);' >> ../include/part.h") },
		"a hiding header":          func() { p.sh("echo 'int printf(const char *, ...);' > ../include/stdio.h") },
		"a forced header's header": func() { p.sh("echo 'int deep(void);' > ../deep.h") },
		"a variable of config.mk":  func() { t.Setenv("TEST_LEVEL", "-DY") },
		"a makefile elsewhere":     func() { p.sh("echo 'X = 1' > ../site.mk") },
		"a config script":          func() { p.sh("echo 'echo -DZ' >> ../bin/my-config") },
		"a pkg-config file":        func() { p.sh("echo 'Cflags: -DW' >> ../pc/dep.pc") },
		"CPPFLAGS":                 func() { t.Setenv("CPPFLAGS", "-DX") },
	} {
		before := p.build("-O1").Cached
		change()
		if after := p.build("-O1").Cached; !before || after {
			t.Errorf("%s: cached %v before and %v after", name, before, after)
		}
	}
}

func TestProjectsOfAwkwardHabitsGetTheFlagsOrFail(t *testing.T) {
	const (
		link    = "app: m.c lib/libf.a\n\t$(CC) m.c lib/libf.a -o app\n"
		archive = "lib/libf.a:\n\tcd lib && %s -c f.c && ar rc libf.a f.o\n"
		// escape is a compiler that no edit of a Makefile can find.
		escape = "PATH=/usr/bin:/bin gcc"
	)
	for name, test := range map[string]struct{ makefile, before, failure string }{
		"compiler by path, with flags": {makefile: "CC = /usr/bin/gcc -DNEEDED\napp:\n\t$(CC) -include need.h m.c lib/f.c -o app"},
		"old archive":                  {makefile: link + fmt.Sprintf(archive, "$(CC)"), before: "make"},
		"old library": {
			makefile: "app: lib/libf.so\n\t$(CC) m.c -Llib -lf -o app\nlib/libf.so:\n\t$(CC) -shared -fPIC lib/f.c -o $@", before: "make",
		},
		"two libraries of one name": {
			makefile: "app:\n\t$(CC) -shared -fPIC lib/f.c -o lib/libf.so\n\tmkdir z; echo 'int f(void) { return 2; }' > z/g.c\n" +
				"\t$(CC) -shared -fPIC z/g.c -o z/libf.so\n\t$(CC) m.c -Llib -lf -o app",
		},
		"absolute path to itself": {makefile: "app:\n\tcd $(TOP)/lib && $(CC) -c f.c\n\t$(CC) m.c $(TOP)/lib/f.o -o app\n", before: "echo TOP=$PWD >> Makefile"},
		"renamed and joined": {
			makefile: "app:\n\t$(CC) -c m.c -o m.tmp; mv m.tmp m.o; $(CC) -c lib/f.c; ld -r m.o f.o -o all.o\n\t$(CC) all.o -o new; mv new app; strip app",
		},
		"its own list of dependencies": {makefile: "app:\n\t$(CC) --coverage -MMD m.c lib/f.c -o app; cat app.d"},
		"escaped twin of another object": {
			makefile: "app: lib/libf.a\n\t$(CC) -c lib/f.c; $(CC) m.c lib/libf.a -o app\n" + fmt.Sprintf(archive, escape), failure: "f.o was not compiled",
		},
		"escaped generated source": {
			makefile: "app:\n\tcp lib/f.c g.c; " + escape + " -c g.c -o g.pic.o; $(CC) m.c g.pic.o -o app", failure: "g.pic.o was not compiled",
		},
		"linked again": {makefile: "app:\n\t$(CC) m.c lib/f.c -o app; " + escape + " m.c lib/f.c -o app", failure: "app was not linked"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "gcc", map[string]string{
				"Makefile": test.makefile,
				"m.c":      printing("int f(void);", "f()"),
				"need.h":   "#ifndef NEEDED\n#error\n#endif",
				"lib/f.c":  "int f(void) {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\nreturn 0; }",
			})
			p.origin = "build: make, binary: app"
			if p.sh(test.before); test.failure != "" {
				p.expectFailure("-O1", results.Failed, test.failure)
				return
			}
			product, preload := p.build("-O1"), ""
			for _, library := range product.Program.Libraries {
				p.sh("mkdir ../run; cp " + product.Program.Files[library].Path + " ../run/libf.so")
				preload = "LD_LIBRARY_PATH=../run "
			}
			checkNotes(t, product, "all 2 objects were compiled with the flag set")
			if got := p.sh(
				preload + product.Program.Path,
			); got != "1\n" ||
				test.before != "make" && p.sh("find . -name '*.o'") != "" {
				t.Errorf("it printed %q, or the build wrote to the user's folder", got)
			}
		})
	}
}

func TestLTOInAProjectIsProvenWithAnyLinker(t *testing.T) {
	testenv.Need(t, "ld.gold", "mold")
	p := makeProject(t, "gcc", "cc")
	p.expectEvidence("-O1 +gold +lto", "gold", "in all 3 objects")
	p.expectEvidence("-O1 +mold +lto", "mold", "in all 3 objects")
}

func TestWhatCannotBeRebuiltIsRefusedOrNamed(t *testing.T) {
	p := makeProject(t, "gcc", "gcc")
	p.sh("make libstep.a; sed -i 's/^libstep.a: step.o/unused:/' Makefile")
	p.expectFailure("-O1", results.Failed, "libstep.a is left from an earlier build")
	p.sh("rm step.c")
	checkNotes(t, p.build("-O1"), "linked as it is, without the flags: libstep.a")

	p.origin = "build: make, binary: out/app"
	p.expectFailure("-O1", results.Failed, `made no out/app (did you mean "app"?)`)
	p.origin = "build: make && ln -s app alias, binary: other"
	p.expectFailure("-O1", results.Failed, "its programs include app")
}

func TestEachBuildSystemGoesThroughLTOAndPGO(t *testing.T) {
	usual := map[string]string{"CMake": "clang", "Meson": "gcc", "autotools": "gcc"}
	for name, test := range map[string]struct {
		tools  []string
		origin string
		files  map[string]string
	}{
		"CMake": {
			[]string{"cmake", "ninja"}, "build: [cmake -GNinja -S . -B b -DCMAKE_BUILD_TYPE=Release, cmake --build b], binary: b/app",
			map[string]string{"CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_library(step SHARED step.c)\n" +
				"add_executable(app main.c)\ntarget_link_libraries(app step)\n"},
		},
		"Meson": {
			[]string{"meson"}, "build: meson setup b --buildtype=release && meson compile -C b, binary: b/app",
			map[string]string{"meson.build": "project('app', 'c')\nexecutable('app', 'main.c', link_with: static_library('step', 'step.c'))\n"},
		},
		"autotools": {
			[]string{"autoreconf", "libtoolize"}, "build: ./configure && make, binary: app",
			map[string]string{
				"configure.ac": "AC_INIT([app],[1])\nAM_INIT_AUTOMAKE([foreign])\nLT_INIT([disable-static])\nAC_PROG_CC\n" +
					"AC_CHECK_SIZEOF([long])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
				"Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = main.c\napp_LDADD = libstep.la\nlib_LTLIBRARIES = libstep.la\nlibstep_la_SOURCES = step.c\n",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, test.tools...)
			withCompiler(t, usual[name], func(t *testing.T, cc string) {
				p := newProject(t, cc, twoFiles)
				if p.write(test.files); name == "autotools" {
					p.sh("autoreconf -fi")
				}
				p.origin = test.origin
				// A probe's main in the profile would not match the program's.
				product := p.expectEvidence("-O2 +lto +pgo", "in all 2 objects", "matched 4 of 4")
				if shared := name != "Meson"; (len(product.Program.Libraries) == 1) != shared ||
					!p.build("-O2 +lto +pgo").Cached {
					t.Errorf("libraries %q, or the second build was not cached", product.Program.Libraries)
				}
			})
		})
	}
}

func TestAPrebuiltBinaryTakesNoCompilerFlags(t *testing.T) {
	p := newProject(t, "gcc", twoFiles)
	p.sh("gcc *.c -o app")
	p.origin = "binary: app"
	p.expectEvidence("project +strip", "no symbol table")
	p.expectFailure("-O2", results.Skipped, "app has no source")
	p.expectFailure("+pgo", results.Skipped, "app has no source")
}
