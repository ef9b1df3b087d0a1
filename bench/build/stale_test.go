//go:build linux

package build

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestNoChangeOfInputLeavesAStaleBinary(t *testing.T) {
	const library = `echo "int value(void) { return $1; }" > v.i; gcc -c v.i; rm -f $2; ar ${3:-rc} $2 v.o`
	for name, test := range map[string]struct {
		main, settings, before, after string
	}{
		"header, with its time kept": {
			main: printing(`#include "v.h"`, "V"), before: "echo '#define V 1' > v.h",
			after: "cp -p v.h old; echo '#define V 2' > v.h; touch -r old v.h",
		},
		"system header outside the folder": {
			main: printing("#include <v.h>", "V"), settings: "cflags: -isystem ../inc",
			before: "mkdir ../inc; echo '#define V 1' > ../inc/v.h", after: "echo '#define V 2' > ../inc/v.h",
		},
		"new header that hides another": {
			main: printing("#include <v.h>", "V"), settings: "cflags: -Ia -Ib",
			before: "mkdir a b; echo '#define V 1' > b/v.h", after: "echo '#define V 2' > a/v.h",
		},
		"header that is only tested for": {
			main: printing("#if __has_include(\"v.h\")\n#define V 2\n#else\n#define V 1\n#endif", "V"), after: "touch v.h",
		},
		"response file": {
			main: printing("", "V"), settings: "cflags: '@opts'", before: "echo -DV=1 > opts", after: "echo -DV=2 > opts",
		},
		"file that the assembler includes": {
			main:   printing(`__asm__(".data\nblob: .incbin \"blob\"\n.text"); extern char blob[];`, "blob[0] - '0'"),
			before: "echo 1 > blob", after: "echo 2 > blob",
		},
		"file that the assembler finds on the include path": {
			main:     printing(`__asm__(".data\nblob: .incbin \"blob\"\n.text"); extern char blob[];`, "blob[0] - '0'"),
			settings: "cflags: -I../assets", before: "mkdir ../assets; echo 1 > ../assets/blob", after: "echo 2 > ../assets/blob",
		},
		"script that a linker script includes": {
			main: printing("extern char one[], two[];", "(int)(two - one)"), settings: "libs: x.ld",
			before: "echo 'INCLUDE y.ld' > x.ld; echo 'one = main; two = main + 1;' > y.ld", after: "sed -i s/1/2/ y.ld",
		},
		"static library": {
			main: printing("int value(void);", "value()"), settings: "libs: -L.. -lv",
			before: "sh lib.sh 1 ../libv.a", after: "sh lib.sh 2 ../libv.a",
		},
		"new library that hides another": {
			main: printing("int value(void);", "value()"), settings: "libs: -La -Lb -lv",
			before: "mkdir a b; sh lib.sh 1 b/libv.a", after: "sh lib.sh 2 a/libv.a",
		},
		"member of a thin archive": {
			main: printing("int value(void);", "value()"), settings: "libs: libv.a",
			before: "sh lib.sh 1 libv.a rcT", after: "sh lib.sh 2 other.a",
		},
		"library that a linker script names": {
			main: printing("int value(void);", "value()"), settings: "libs: -L. -lv",
			before: "echo 'INPUT(real.a)' > libv.so; sh lib.sh 1 real.a", after: "sh lib.sh 2 real.a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachCompiler(t, func(t *testing.T, cc string) {
				p := newProject(t, cc, map[string]string{"main.c": test.main, "lib.sh": library})
				p.settings = test.settings
				p.sh(test.before)
				p.expect("-O1", "1", false)
				p.expect("-O1", "1", true)
				p.sh(test.after)
				p.expect("-O1", "2", false)
			})
		})
	}
}

func TestAFileThatLTOAssemblesLateIsInTheKey(t *testing.T) {
	p := newProject(t, needClang(t).Driver, map[string]string{
		"main.c": printing(`__asm__(".data\nblob: .incbin \"blob\"\n.text"); extern char blob[];`, "blob[0] - '0'"),
	})
	for _, value := range []string{"1", "2"} {
		p.write(map[string]string{"blob": value})
		p.expect("-O1 +lto", value, false)
	}
}

func TestAPrecompiledHeaderIsInTheKey(t *testing.T) {
	p := newProject(t, "gcc", map[string]string{"main.c": printing(`#include "v.h"`, "V"), "inc/v.h": "#define V 0"})
	p.settings = "cflags: -Ipch -Iinc"
	for _, value := range []string{"1", "2"} {
		p.sh("mkdir -p pch; echo '#define V " + value + "' > other.h; gcc -O1 other.h -o pch/v.h.gch")
		p.expect("-O1", value, false)
	}
}

func TestAnyPartOfTheCompilerIsInTheKey(t *testing.T) {
	for _, tool := range []string{"cc1", "as", "ld", "lto1", "collect2"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			target := strings.TrimSpace(testenv.Run(t, "", "gcc", "-print-prog-name="+tool))
			p := newProject(t, "gcc", map[string]string{"main.c": printing("", "1")})
			wrapper := "#!/bin/sh\nexec " + target + " \"$@\"\n"
			flags := "-O1 -flto -B" + p.root + "/"
			testenv.Write(t, p.root, map[string]string{tool: wrapper})
			p.expect(flags, "1", false)
			p.expect(flags, "1", true)
			testenv.Write(t, p.root, map[string]string{tool: wrapper + "# upgraded\n"})
			p.expect(flags, "1", false)
		})
	}
}

func TestASharedLibraryOfTheCompilerIsInTheKey(t *testing.T) {
	p := newProject(t, "../driver", map[string]string{
		"main.c":    printing("", "1"),
		"../main.c": "#include <unistd.h>\nint part(void);\nint main(int c, char **v) { v[0] = \"gcc\"; part(); return execvp(v[0], v); }",
	})
	const library = "cd ..; echo 'int part(void) { return N; }' | gcc -x c -shared -fPIC -o libpart.so - -DN="
	p.sh(library + "1; gcc main.c -o driver -L. -lpart -Wl,-rpath,$PWD")
	p.expect("-O1", "1", false)
	p.expect("-O1", "1", true)
	p.sh(library + "2")
	p.expect("-O1", "1", false)
}

func TestTheEnvironmentsIncludePathIsFollowed(t *testing.T) {
	p := newProject(
		t,
		"gcc",
		map[string]string{
			"main.c":   printing("#include <v.h>", "V"),
			"../1/v.h": "#define V 1",
			"../2/v.h": "#define V 2",
		},
	)
	for _, value := range []string{"1", "2"} {
		t.Setenv("CPATH", filepath.Join(p.root, value))
		p.expect("-O1", value, false)
	}
}

func TestWhatCannotMatterKeepsTheCache(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(
			t,
			cc,
			map[string]string{"main.c": printing("const char *made = __TIME__, *file = __FILE__;", "1")},
		)
		p.expect("-O2 -g -march=native +lto", "1", false)
		p.write(map[string]string{"README": "edited", "unused.h": "int x;"})
		p.expect("-O2 -g -march=native +lto", "1", true)
	})
}

func TestADamagedEntryIsRebuilt(t *testing.T) {
	p := newProject(t, "gcc", map[string]string{"main.c": printing("", "1")})
	binary := p.build("-O1").Program.Path
	if err := os.Chmod(binary, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(binary, 100); err != nil {
		t.Fatal(err)
	}
	p.expect("-O1", "1", false)
}

func TestAnyTrainingInputRetrains(t *testing.T) {
	p := newProject(t, "gcc", map[string]string{
		"main.c": printing(
			"char *getenv(const char *);",
			`getenv("TEST_SIZE") ? 1 : 1`,
		),
		"unnamed.txt":    "1",
		"../outside.txt": "1",
		"../data/a":      "1",
		"../stdin":       "1",
	})
	const library = "echo 'int part = N;' | gcc -x c -shared -fPIC -o ../libpart.so - -DN="
	p.sh(library + "1")
	p.write(
		map[string]string{"train.sh": `cat *.txt $(cat list) ../data/* && $BIN $TEST_DEPTH`, "list": "../outside.txt"},
	)
	p.settings = `libs: "-L.. -Wl,--no-as-needed -lpart '-Wl,-rpath,$ORIGIN/..'", stdin: ../stdin, train: sh train.sh`
	p.build("-O2 +pgo")
	for name, change := range map[string]func(){
		"a file of the folder":     func() { p.sh("echo 2 > unnamed.txt") },
		"a file that a list names": func() { p.sh("echo 2 > ../outside.txt") },
		"a named folder":           func() { p.sh("touch ../data/b") },
		"a variable it reads":      func() { t.Setenv("TEST_SIZE", "2") },
		"its standard input":       func() { p.sh("echo 2 > ../stdin") },
		"a variable of a script":   func() { t.Setenv("TEST_DEPTH", "2") },
		"a library beside it":      func() { p.sh(library + "2") },
		"the command":              func() { p.settings += " more" },
	} {
		t.Log(name)
		p.write(map[string]string{"../unread": name})
		t.Setenv("TEST_JOB_NUMBER", name)
		before := p.build("-O2 +pgo").Cached
		change()
		if after := p.build("-O2 +pgo").Cached; !before || after {
			t.Errorf("cached %v before and %v after", before, after)
		}
	}
}
