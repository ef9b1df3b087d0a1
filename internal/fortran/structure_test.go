package fortran

import (
	"fmt"
	"strings"
	"testing"
)

const freeSource = `module grid
  type cell
  contains
    procedure :: area => function_of_area
  end type
  interface
    subroutine elsewhere(x)
    end subroutine
  end interface
contains
  real(kind=8) pure function norm(v) result(s)
    dot = f(v, v); done = 'a, b'
    rows: do i = 1, size(v, 1)
      do while (s == 0)
      end do
    end do rows
  end function norm
  subroutine refine
  contains
    subroutine split() bind(c)
    end subroutine
  end subroutine
end module
do
enddo
end
`

const fixedSource = `      DOUBLE PRECISION FUNCTION TOTAL(A,
     &   N)
      DO 10 I = 1.5
      DO 20 I = 1, N
	DO 20, J = 1, N
   20 TOTAL = TOTAL
     &  + A
      DO 30 I = 1, N
30	END DO
      END
`

func TestLoopsAndProceduresAreFoundWithTheirLines(t *testing.T) {
	for _, test := range []struct{ file, text, loops, procedures string }{
		{
			"a.f90", freeSource, "[{13 16} {14 15} {24 25}]",
			"grid::norm{11 17} grid::refine{18 22} grid::refine::split{20 21} MAIN__{24 26} ",
		},
		{"a.f", fixedSource, "[{4 7} {5 7} {8 9}]", "total{1 10} "},
	} {
		d := DialectOf(test.file, nil)
		if got := fmt.Sprint(Loops(test.text, d)); got != test.loops {
			t.Errorf("%s has the loops %s, want %s", test.file, got, test.loops)
		}
		procedures, _ := Procedures(test.text, d)
		var got strings.Builder
		for _, p := range procedures {
			fmt.Fprint(&got, p.Name, p.Span, " ")
		}
		if got.String() != test.procedures {
			t.Errorf("%s has %s, want %s", test.file, &got, test.procedures)
		}
	}
}

func TestOnlyAnEditOfAProceduresOwnCodeChangesIt(t *testing.T) {
	before, restBefore := Procedures(freeSource, Dialect{})
	edits := strings.NewReplacer("s == 0)", "S==0) ! as before", "split() bind(c)", "split() bind(c); x = 1")
	after, restAfter := Procedures(edits.Replace(freeSource), Dialect{})
	for i, p := range after {
		if changed := p.Code != before[i].Code; changed != strings.HasSuffix(p.Name, "split") {
			t.Errorf("%s changed: %v", p.Name, changed)
		}
	}
	if restAfter != restBefore || !strings.Contains(restBefore, "typecell") {
		t.Errorf("the rest was %q, and is %q", restBefore, restAfter)
	}
}
