//go:build linux

package space

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
)

func newSpace(t *testing.T, cc, flags string, o Options) *Space {
	t.Helper()
	testenv.Need(t, cc)
	compiler := &matrix.Compiler{Name: cc, CC: cc}
	tc, err := toolchain.Find(t.Context(), compiler)
	if err != nil {
		t.Fatal(err)
	}
	o.Baseline = matrix.Variant{Compiler: compiler, FlagSet: &matrix.FlagSet{Flags: strings.Fields(flags)}}
	o.Toolchains = []*toolchain.Toolchain{tc}
	return New(o)
}

func (s *Space) offered(t *testing.T, f Foundation) (moves []Move, names []string) {
	t.Helper()
	offers, err := s.Moves(t.Context(), f)
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range offers {
		moves, names = append(moves, o.Move), append(names, o.Name)
	}
	return moves, names
}

func TestICXKeepsTheArithmeticOfTheBaseline(t *testing.T) {
	gcc := &toolchain.Toolchain{Compiler: &matrix.Compiler{Name: "gcc"}, Family: toolchain.GCC}
	icx := &toolchain.Toolchain{Compiler: &matrix.Compiler{Name: "icx"}, Family: toolchain.Clang, Intel: true}
	for _, test := range []struct {
		baseline *toolchain.Toolchain
		level    string
		allowed  []Risk
		strict   bool
	}{
		{gcc, "-O2", nil, true}, {icx, "-O0", nil, true},
		{icx, "-O2", nil, false}, {gcc, "-Ofast", nil, false}, {gcc, "-O2", []Risk{FastMath}, false},
	} {
		baseline := matrix.Variant{
			Compiler: test.baseline.Compiler,
			FlagSet:  &matrix.FlagSet{Flags: []string{test.level}},
		}
		s := New(Options{Baseline: baseline, Toolchains: []*toolchain.Toolchain{gcc, icx}, Allowed: test.allowed})
		flags := s.Variant(Build{Foundation: Foundation{Compiler: "icx", Level: "-O3"}}, "").FlagSet.Flags
		if slices.Contains(flags, toolchain.StrictMath) != test.strict {
			t.Errorf("against %s %s, allowing %v: %v", test.baseline.Name, test.level, test.allowed, flags)
		}
	}
}

// macros returns what the compiler defines under some flags, which shows the arithmetic, ABI, hardening and CPU.
func macros(t *testing.T, cc string, flags []string) []string {
	t.Helper()
	args := slices.Concat([]string{cc, "-Werror"}, flags, []string{"-dM", "-E", "-xc", "/dev/null"})
	text, err := toolchain.Ask(t.Context(), "", toolchain.Environment(), args...)
	if err != nil {
		t.Fatalf("%v: %v", flags, err)
	}
	lines := slices.DeleteFunc(
		strings.Split(text, "\n"),
		func(line string) bool { return strings.Contains(line, "__tune_") },
	)
	slices.Sort(lines)
	return lines
}

var unsafe = regexp.MustCompile(
	`math|fp-|float|finite|cx-|-fshort-|pack-|wrapv|trapv|alias|races|stack-(prot|clash|check)|` +
		`harden|cf-prot|march|mcpu|native|plt|interpos|frame-pointer|exception|unwind|null-pointer|signed|Ofast`,
)

func TestEachMoveIsTakenByItsCompilerAndIsSafe(t *testing.T) {
	for cc, least := range map[string]int{"gcc": 180, "gcc-11": 180, "clang-16": 45, "clang-22": 45} {
		t.Run(cc, func(t *testing.T) {
			t.Parallel()
			s := newSpace(t, cc, "-O2", Options{})
			for _, f := range []Foundation{{cc, "-O1", nil}, {cc, "-O3", []string{pgo}}} {
				moves, names := s.offered(t, f)
				if bad := slices.IndexFunc(names, unsafe.MatchString); bad >= 0 || len(names) < least {
					t.Fatalf("%s has %d moves: %v", f.Key(), len(names), names[max(bad, 0):])
				}
				// Of the moves for one option, the last to be added stays. So each order tries others.
				plain := macros(t, cc, []string{f.Level})
				for range 2 {
					slices.Reverse(moves)
					flags := s.Variant(Build{Foundation: f}.WithAll(moves), "all").FlagSet.Flags
					if got := macros(t, cc, flags); !slices.Equal(got, plain) {
						isPlain := func(line string) bool { return slices.Contains(plain, line) }
						t.Errorf("the moves of %s define %v", f.Key(), slices.DeleteFunc(got, isPlain))
					}
				}
			}
		})
	}
}

func TestARiskIsOfferedOnlyIfAllowed(t *testing.T) {
	s := newSpace(t, "gcc", "-O2", Options{Allowed: []Risk{Native}, OnlyExtra: true})
	moves, names := s.offered(t, s.Start().Foundation)
	if len(moves) != 1 || !strings.Contains(names[0], "=native") {
		t.Fatalf("native allows %v", names)
	}
	if slices.Contains(moves[0].Words, "-march=native") && !slices.Contains(moves[0].Words, "-ffp-contract=off") {
		t.Errorf("%s may round otherwise", names[0])
	}
	s = newSpace(t, "gcc", "-O2", Options{Allowed: []Risk{FastMath}})
	if _, names := s.offered(
		t,
		s.Start().Foundation,
	); !slices.Contains(names, "-ffast-math") ||
		slices.Contains(names, "-fno-plt") {
		t.Errorf("fast-math allows %v", names)
	}
}

func TestTheBaselinesOwnFlagsStay(t *testing.T) {
	s := newSpace(t, "gcc", "-DNDEBUG -O1 -fno-tree-pre -fstack-protector", Options{})
	first := s.Foundations()[0]
	want := "-O3 -DNDEBUG -fno-tree-pre -fstack-protector +lto +pgo"
	if got := strings.Join(s.Variant(first, "first").FlagSet.Words(), " "); got != want {
		t.Errorf("the first foundation is %s, want %s", got, want)
	}
	if _, names := s.offered(t, Foundation{"gcc", "-O1", nil}); slices.Contains(names, "-ftree-pre") {
		t.Error("a move undoes the baseline's own flag")
	}
	for _, b := range newSpace(t, "gcc", "-O2", Options{NoStages: true}).Foundations() {
		if len(b.Stages) > 0 {
			t.Errorf("without stages, there is %s", b.Key())
		}
	}
}

func TestThePriorKnowsTheMovesAndRanksThem(t *testing.T) {
	harmful, idle := moveOf("-fno-guess-branch-probability"), moveOf("-fno-auto-inc-dec")
	if a, b := beliefIn(toolchain.GCC, harmful, false), beliefIn(toolchain.GCC, idle, false); a.Harms < 10*b.Harms {
		t.Errorf("%s is believed %+v, and %s %+v", harmful.Name, a, idle.Name, b)
	}
}
