//go:build linux

package build

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

// fortranFiles print 124. Their names sort against the order of their modules, which come by an
// include, a branch of the preprocessor and a submodule. One is in fixed form, and one is C.
var fortranFiles = map[string]string{
	"a_main.F90": `program main
#ifdef NEVER
  use absent
#else
  use shapes
#endif
  integer, external :: old
  print '(i0)', area(2) + old()
end program
`,
	"b_area.f90": `submodule (shapes) details
contains
  module procedure area
    area = twice(side) * 5
  end procedure
end submodule
`,
	"c_old.f": `C     The constant is compiled into this object.
      INTEGER FUNCTION OLD()
      INCLUDE 'uses.inc'
      OLD = BASE
     &  + 4
      END
`,
	"uses.inc": "      USE SIZES\n",
	"d_shapes.f90": `module shapes
  interface
    module integer function area(side)
      integer, intent(in) :: side
    end function
    integer function twice(n) bind(c)
      integer, value :: n
    end function
  end interface
end module
`,
	"e_sizes.f90": sizesModule("100"),
	"twice.c":     "int twice(int n) { return 2 * n; }\n",
}

func sizesModule(base string) string {
	return "module sizes\n  integer, parameter :: base = " + base + "\nend module\n"
}

func newFortranProject(t *testing.T, files map[string]string) *fixture {
	testenv.Need(t, "gfortran")
	t.Parallel()
	p := newProject(t, "gfortran", files)
	p.origin = "sources: '*.*'"
	return p
}

func TestFortranSourcesFollowTheirModules(t *testing.T) {
	p := newFortranProject(t, fortranFiles)
	p.settings = "cflags: -std=c99 -Werror, fflags: -std=f2018 -J."
	p.expect("-O0", "124", false)
	p.expect("-O0", "124", true)
	// What the user's own build leaves is neither used nor touched.
	p.sh("gfortran -c e_sizes.f90")
	p.write(map[string]string{"e_sizes.f90": sizesModule("200")})
	p.expect("-O0", "224", false)
	p.write(map[string]string{"e_sizes.f90": sizesModule("100")})
	p.expect("-O0", "124", true)
	if _, err := os.Stat(filepath.Join(p.dir, "sizes.mod")); err != nil {
		t.Error(err)
	}

	b, cell, end := p.startRun("-O0")
	defer end()
	plan, err := b.Plan(t.Context(), cell)
	commands := strings.Join(plan.Commands, "\n")
	if err != nil || strings.Index(commands, "e_sizes.f90") > strings.Index(commands, "c_old.f ") {
		t.Errorf("%v; the plan is\n%s", err, commands)
	}
}

func TestFortranFaultsAreNamed(t *testing.T) {
	p := newFortranProject(t, map[string]string{"main.f90": "program p\n  use sizes\nend\n"})
	p.expectFailure("-O0", results.Failed, "main.f90:2:7: Fatal Error: Cannot open module file 'sizes.mod'")

	p.write(map[string]string{"main.f90": "end\n"})
	p.expectFailure("-O0 +lto +hidden", results.Skipped, "gfortran ignores -fvisibility")
	p.write(map[string]string{"main.f90": "program p\n  use sizes\nend\n"})

	p.write(map[string]string{"../lib/sizes.f90": sizesModule("1")})
	p.sh("cd ../lib && gfortran -c sizes.f90")
	p.origin = "sources: [main.f90, ../lib/sizes.f90]"
	p.expectFailure("-O0", results.Failed, "../lib/sizes.mod is left from an earlier build")

	// The scan does not look for includes in this folder. The other module only puts the sources in order.
	p.write(map[string]string{
		"main.f90":     "program p\n  use between\n  include 'uses.inc'\nend\n",
		"far/uses.inc": "use sizes\n",
		"sizes.f90":    sizesModule("1"), "between.f90": "module between\n  use sizes, only:\nend\n",
	})
	p.origin = "sources: '*.f90'"
	p.expectFailure("-O0 -fintrinsic-modules-path far", results.Failed, "uses sizes.mod in a way")
}

func TestFortranGetsLTOAndPGO(t *testing.T) {
	p := newFortranProject(t, fortranFiles)
	p.expectEvidence("-O2 +lto +pgo", "GCC IR in all 6 objects", "profile matched 4 of 4 functions")
}

func TestAFortranProjectIsBuiltWithTheFlagSet(t *testing.T) {
	p := newFortranProject(t, fortranFiles)
	p.write(map[string]string{"Makefile": `FFLAGS = -O0 -J mod
app: twice.o
	mkdir -p mod
	$(FC) $(FFLAGS) -c e_sizes.f90 d_shapes.f90
	$(F77) $(FFLAGS) -c c_old.f
	/usr/bin/f95 $(FFLAGS) a_main.F90 b_area.f90 e_sizes.o d_shapes.o c_old.o twice.o -o app
	rm -r *.o mod
`})
	p.origin = "build: make, binary: app"
	p.expectEvidence("-O2 +lto +pgo", "GCC IR in all 6 objects", "profile matched 4 of 4 functions")
	p.sh("sed -i 's|$(F77)|PATH=/usr/bin gfortran|' Makefile")
	p.expectFailure("-O0", results.Failed, "c_old.o was not compiled with the cell's flags")
}

func TestClangSaysThatItHasNoFortran(t *testing.T) {
	p := newFortranProject(t, map[string]string{"main.f90": "end\n"})
	p.compiler = needClang(t).Driver
	p.expectFailure("-O0", results.Skipped, "does not compile Fortran")
	p.origin = "build: gfortran main.f90 -o app, binary: app"
	p.expectFailure("-O0", results.Skipped, "does not compile Fortran")
}

func TestAProfileThatIsNotTheFortranProgramsOwnIsRefused(t *testing.T) {
	p := newFortranProject(t, map[string]string{
		"main.f90":        "do i = 1, 9 + command_argument_count()\n  if (mod(i, 2) == 0) print *, i\nend do\nend\n",
		"other/main.f90":  "print *, 1\nend\n",
		"empty/main.gcda": "", "junk/main.gcda": "this is no profile at all\n",
	})
	const train = "gfortran -O2 -fprofile-generate -c main.f90 && gfortran -fprofile-generate main.o && ./a.out"
	p.sh("(cd other && " + train + ") && " + train + " && mkdir own && mv main.gcda own")
	p.origin = "sources: main.f90"
	p.expectEvidence("-O2 +pgo=own", "matched 1 of 1 functions")
	p.expectFailure("-O2 -Wno-error=coverage-mismatch +pgo=other", results.Failed, "matched 0 of 1 functions")
	for _, profile := range []string{"empty", "junk", "other"} {
		p.expectFailure("-O2 +pgo="+profile, results.Failed, "pgo: ")
	}
}
