//go:build linux

package build

import (
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func TestStagesComposeAndGiveEvidence(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, twoFiles)
		images := map[string]bool{p.expectEvidence("-O2").Info.Image: true}
		images[p.expectEvidence("-O2 -flto", "in all 2 objects").Info.Image] = true
		images[p.expectEvidence("-O2 -w -fprofile-use", "pgo: profile matched 4 of 4 functions").Info.Image] = true
		both := p.expectEvidence("-O2 -Werror +strip +pgo +lto", "lto: ", "matched 4 of 4", "strip: no symbol table")
		if images[both.Info.Image] = true; len(images) != 4 {
			t.Errorf("four flag sets gave %d different programs", len(images))
		}
		if !slices.ContainsFunc(
			both.Notes,
			func(note string) bool { return strings.Contains(note, "trained on the measured input") },
		) {
			t.Errorf("notes %q do not say what it trained on", both.Notes)
		}
		if got := strings.Fields(p.sh("ls -A")); !slices.Equal(got, []string{"main.c", "matrix.yaml", "step.c"}) {
			t.Errorf("the user's folder now holds %q", got)
		}
	})
}

func TestEveryInstalledCompilerUsesItsOwnTools(t *testing.T) {
	testenv.Need(t, "gcc-11", "clang-16", "clang-19")
	for _, cc := range []string{"gcc-11", "clang-16", "clang-19"} {
		t.Run(cc, func(t *testing.T) {
			t.Parallel()
			newProject(t, cc, twoFiles).expectEvidence("-O2 +lto +pgo", "in all 2 objects", "matched 4 of 4")
		})
	}
}

func TestSymbolsAndDebugInformationAreNoPartOfTheImage(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, twoFiles)
		plain := p.build("-O2").Info
		for _, flags := range []string{"-O2 -g", "-O2 +strip"} {
			if info := p.build(flags).Info; info.Image != plain.Image || info.FileSize == plain.FileSize {
				t.Errorf("%s: %+v; -O2 gave %+v", flags, info, plain)
			}
		}
	})
}

func TestThinLTOIsClangsAlone(t *testing.T) {
	newProject(t, "gcc", twoFiles).expectFailure("-O2 +thinlto", results.Skipped, "only clang")
	newProject(
		t,
		needClang(t).Driver,
		twoFiles,
	).expectEvidence("-O2 -flto=thin +pgo", "thinlto: ThinLTO bitcode in all 2", "matched 4 of 4")
	if err := CheckFlags(
		&matrix.FlagSet{Flags: []string{"-flto"}, Stages: []matrix.StageWord{{Name: "thinlto"}}},
	); err == nil {
		t.Error("both kinds of LTO were accepted together")
	}
}

func TestLTOWithoutTheLinkersPluginIsSkippedWithTheRemedy(t *testing.T) {
	t.Parallel()
	clang := needClang(t).Driver
	p := newProject(t, "./clang", twoFiles)
	hidePlugin := `[ "$1$2" != '-###-flto' ] || { ` + clang + ` "$@" 2>&1 | sed s/LLVMgold/missing/; exit; }`
	p.write(map[string]string{"clang": "#!/bin/sh\n" + hidePlugin + "\nexec " + clang + " \"$@\"\n"})
	p.expectFailure("-O2 +bfd +lto", results.Skipped, "-linker-tools")
}

func TestLTOThatDidNotHappenFailsTheCell(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, "../cc", twoFiles)
		p.write(map[string]string{"../cc": "#!/bin/sh\nexec " + cc + " \"$@\" -fno-lto\n"})
		p.expectFailure("-O2 +lto", results.Failed, "holds no IR")
	})
	p := newProject(t, "gcc", twoFiles)
	p.settings = "libs: -fno-use-linker-plugin"
	p.write(
		map[string]string{
			"../cc": "#!/bin/sh\ncase \"$*\" in *-c\\ *) exec gcc \"$@\";; esac\nexec gcc \"$@\" -fno-lto\n",
		},
	)
	p.compiler = "../cc"
	p.expectFailure("-O2 +lto -ffat-lto-objects", results.Failed, "the linker did not optimise")
}

func TestTrainingThatLeavesNoProfileFailsTheCell(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(
			t,
			cc,
			map[string]string{
				"main.c": "#include <sys/syscall.h>\n#include <unistd.h>\n" +
					"int main(int c, char **v) { if (c == 2) syscall(SYS_exit_group, 0); return c == 3; }",
			},
		)
		p.settings = "train: [$BIN, $BIN quit]"
		p.expectFailure("-O2 +pgo", results.Failed, "training with `$BIN quit` wrote no profile")
		p.settings = "train: $BIN fail now"
		p.expectFailure("-O2 +pgo", results.Failed, "exit status 1")
		p.settings = "setup: $BIN, train: 'true'"
		p.expectFailure("-O2 +pgo", results.Failed, "wrote no profile")
	})
}

func TestEveryTrainingInputCounts(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, map[string]string{"main.c": `#include <stdio.h>
int main(int c, char **v) {
	for (int i = 0; i < 5000; i++) if (v[1][0] == 'a') printf("%d", i * c); else puts(v[i % c]);
}`})
		images := map[string]bool{}
		for _, train := range []string{"[$BIN a]", "[$BIN b]", "[$BIN a, $BIN b]"} {
			p.settings = "train: " + train
			images[p.build("-O2 +pgo").Info.Image] = true
		}
		if len(images) != 3 {
			t.Errorf("two inputs, apart and together, gave %d different programs", len(images))
		}
	})
}

func TestAUsersProfileIsUsedAndChecked(t *testing.T) {
	const llvm = " *.c -o app; LLVM_PROFILE_FILE=raw ./app; $($CC -print-prog-name=llvm-profdata) merge raw -o prof"
	for name, test := range map[string]struct {
		clang   bool
		collect string
	}{
		"gcc, one step":       {false, "gcc -O2 -fprofile-generate *.c -o app; ./app; mkdir prof; mv *.gcda prof"},
		"gcc, object folder":  {false, "mkdir prof; for f in main step; do gcc -O2 -fprofile-generate -c $f.c -o prof/$f.o; done; gcc prof/*.o -lgcov; ./a.out"},
		"gcc, profile folder": {false, "gcc -O2 -fprofile-generate=$PWD/prof -c *.c; gcc *.o -lgcov; ./a.out"},
		"clang, IR":           {true, "$CC -O2 -fprofile-generate" + llvm},
		"clang, raw":          {true, "$CC -O2 -fprofile-generate=prof *.c; ./a.out"},
		"clang, front end":    {true, "$CC -O2 -fprofile-instr-generate" + llvm},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cc := "gcc"
			if test.clang {
				cc = needClang(t).Driver
			}
			p := newProject(t, cc, twoFiles)
			p.settings = "train: 'false'"
			p.expectFailure("-O2 -fprofile-use=prof", results.Failed, "does not exist")
			p.sh("CC=" + cc + "; " + test.collect)
			p.expectEvidence("-O2 -fprofile-use=prof", "matched 4 of 4")

			p.write(
				map[string]string{
					"step.c": "int puts(const char *);\nint step(int x) { if (x > 5) puts(\"\"); return x; }\n",
				},
			)
			p.expectFailure("-O2 -fprofile-use=prof", results.Failed, "stale for 1")
			p.expectEvidence("-O2 -fprofile-use=prof -Wno-error=coverage-mismatch", "matched 3 of 4")

			p.write(
				map[string]string{
					"main.c": printing("int other(int);", "other(2)"),
					"step.c": "int other(int x) { return x; }",
				},
			)
			p.expectFailure("-O2 -fprofile-use=prof", results.Failed, "from other sources")
		})
	}
}

func TestTheFlagSetOverridesTheWorkloadsOwn(t *testing.T) {
	p := newProject(t, "gcc", twoFiles)
	plain := p.build("-O1").Info.Image
	p.settings = "cflags: -O3 -flto -Wall"
	if got := p.build(
		"-O1",
	); got.Info.Image != plain ||
		!slices.Equal(got.Notes, []string{"the flag set replaces the workload's own -O3 -flto"}) {
		t.Errorf("the workload's -O3 -flto had effect, or went unmentioned: %q", got.Notes)
	}
	if got := p.build("project"); got.Info.Image == plain || got.Notes != nil || len(got.Stages) != 1 {
		t.Errorf("project did not build as shipped: %q", got.Notes)
	}
}

func TestCAndCXXMixWithTheirOwnStandards(t *testing.T) {
	testenv.Need(t, "g++")
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, map[string]string{
			"main.cpp": "#include <cstdio>\n#include <string>\nextern \"C\" int c();\nint main() { std::puts(std::to_string(c() + X).c_str()); }",
			"main.c":   "int c(void) { int class = __STDC_VERSION__; return class; }",
		})
		p.settings = "cflags: -std=c99 -Werror, cxxflags: -std=c++17 -DX=1"
		p.expect("-O2 +lto +pgo", "199902", false)
	})
}

func TestBuildErrorsNameTheirCause(t *testing.T) {
	p := newProject(t, "gcc", map[string]string{"main.c": "int main(void) {\nreturn nope;\n}"})
	p.expectFailure("-O2", results.Failed, "compiling main.c: main.c:2:8: error: 'nope' undeclared")
	p.expectFailure("-fno-such-flag", results.Failed, "-fno-such-flag")
	p.write(map[string]string{"main.c": printing("int nope(void);", "nope()")})
	p.expectFailure("-O2", results.Failed, "undefined reference to `nope'")
	p.compiler = "riscv128-linux-gnu-gcc"
	p.expectFailure("-O2", results.Skipped, "install the package gcc-riscv128-linux-gnu")
}

func TestAPlanListsTheCommandsThatTheBuildRuns(t *testing.T) {
	needClang(t)
	withCompiler(t, "gcc", func(t *testing.T, cc string) {
		for _, flags := range []string{"-O1 +lto +pgo +strip", "-O1 +order", "-O1 +bolt", "-O1 +pgo +training"} {
			b, cell, end := newProject(t, cc, twoFiles).startRun(flags)
			t.Cleanup(end)
			planned, errPlan := b.Plan(t.Context(), cell)
			built, errBuild := b.Build(t.Context(), cell)
			if errPlan != nil || errBuild != nil || len(planned.Commands) < 3 ||
				!slices.Equal(planned.Commands, built.Commands) {
				t.Errorf("%s: planned %q, %v; ran %q, %v", flags, planned.Commands, errPlan, built.Commands, errBuild)
			}
		}
	})
}
