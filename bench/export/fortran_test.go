//go:build linux

package export

import (
	"maps"
	"slices"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// fortranProgram calls the C function of [program] through a module.
var fortranProgram = map[string]string{
	"a.f90": "use steps\nn = 0\ndo i = 1, limit\n  n = n + step(i)\nend do\nprint *, n\nend\n",
	"steps.f90": `module steps
  integer, parameter :: limit = 999
  interface
    integer function step(x) bind(c)
      integer, value :: x
    end function
  end interface
end module
`,
}

func withFortran(s system, files map[string]string) system {
	s.name, s.tools = s.name+" with Fortran", slices.Concat(s.tools, []string{"gfortran"})
	s.files = maps.Clone(fortranProgram)
	maps.Copy(s.files, files)
	return s
}

func TestFortranSourcesAreReproducedBesideAnOldModule(t *testing.T) {
	t.Parallel()
	s := withFortran(system{origin: "sources: [a.f90, steps.f90, lib/step.c]"}, nil)
	f := newFixture(t, s, "gfortran")
	shipped := f.ship(f.export("-O2 +pgo"))
	testenv.Run(t, shipped.dir, "sh", "-c", "sed s/999/5/ steps.f90 >old.f90 && gfortran -c old.f90")
	if log := shipped.build(); !shipped.isMeasured() {
		t.Errorf("the code differs:\n%s", log)
	}
}

func TestFortranProjectsAreReproducedElsewhere(t *testing.T) {
	systems := []system{
		withFortran(withMake, map[string]string{"Makefile": "FFLAGS = -O1\napp: lib/step.o\n" +
			// Meson makes the first of these calls, and CMake gives absolute paths.
			"\t$(FC) -Wl,--version\n\t$(FC) $(FFLAGS) -c steps.f90\n" +
			"\t$(FC) $(FFLAGS) $(LDFLAGS) $(CURDIR)/a.f90 steps.o $^ -o $@\n"}),
		withFortran(withCMake, map[string]string{"CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\n" +
			"project(app C Fortran)\nadd_executable(app a.f90 steps.f90 lib/step.c)\n"}),
		withFortran(withMeson, map[string]string{"meson.build": "project('app', 'c', 'fortran')\n" +
			"executable('app', 'a.f90', 'steps.f90', 'lib/step.c', link_language: 'fortran')\n"}),
		withFortran(withAutotools, map[string]string{
			"configure.ac": "AC_INIT([app],[1])\nAM_INIT_AUTOMAKE([foreign subdir-objects no-dependencies])\n" +
				"AM_MAINTAINER_MODE\nAC_PROG_CC\nAC_PROG_FC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
			"Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = steps.f90 a.f90 lib/step.c\n",
		}),
	}
	for i, s := range systems {
		for j, flags := range []string{"-O2 +lto", "-O2 +lto +pgo"} {
			if testenv.Full() || i+j == 0 {
				t.Run(s.name+"/"+flags, func(t *testing.T) {
					t.Parallel()
					checkElsewhere(t, s, "gfortran", flags)
				})
			}
		}
	}
}
