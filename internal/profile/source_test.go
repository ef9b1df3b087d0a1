package profile

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

const mixing = `static inline unsigned mix(unsigned x) {
	x ^= x >> 7;
	return x * 2654435761u;
}
__attribute__((noinline)) unsigned hot(unsigned x, int n) {
	for (int i = 0; i < n; i++)
		x = mix(x + i);
	return x;
}
__attribute__((noinline)) unsigned idle(unsigned x) { return x * x; }
int main(int argc, char **argv) {
	return 1 + hot(idle(argc), argc);
}
`

// placeOf returns the file offsets of a function's first and last bytes.
func placeOf(t *testing.T, binary, function string) Jump {
	t.Helper()
	s, err := newSymbolizer(binary)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range s.extents {
		if s.declaration(e.function.entry).name == function {
			shift := s.segments[0].Vaddr - s.segments[0].Off
			return Jump{e.start - shift, e.end - 1 - shift}
		}
	}
	t.Fatalf("no function %s", function)
	return Jump{}
}

// ranThrough has hot called from main, and run from end to end, 5000 times.
func ranThrough(t *testing.T, binary string, d Dialect) *Source {
	t.Helper()
	hot, p := placeOf(t, binary, "hot"), NewSource(d)
	err := p.Add(binary, &Samples{
		Ranges:   map[Jump]uint64{hot: 5000, {hot.From, hot.To + 4096}: 7},
		Branches: map[Jump]uint64{{placeOf(t, binary, "main").From, hot.From}: 5000},
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRangesCountLinesOfInlinedCode(t *testing.T) {
	for _, flags := range []string{"-g1", "-g -gdwarf-4 -no-pie", "-g1 -flto", "-g -gz -shared -fPIC"} {
		binary := testenv.Compile(t, mixing, strings.Fields("-O2 -fno-ipa-cp "+flags)...)
		text := string(ranThrough(t, binary, LinesOnly).LLVM())
		for _, want := range []string{`(?m)^hot:\d+:5000$`, `\n 2: mix:10000\n  1: 5000\n  2: 5000\n`, `: 5000 hot:5000\n`} {
			if !regexp.MustCompile(want).MatchString(text) {
				t.Errorf("%s: no %s in\n%s", flags, want, text)
			}
		}
	}
}

func TestTimerSamplesGiveAFunctionAnEntryCount(t *testing.T) {
	binary, p := testenv.Compile(t, mixing, "-O2", "-g1"), NewSource(LinesOnly)
	if err := p.Add(binary, &Samples{Addresses: map[uint64]uint64{placeOf(t, binary, "hot").To: 9, 1: 4}}); err != nil {
		t.Fatal(err)
	}
	if text := string(p.LLVM()); !strings.HasPrefix(text, "hot:900:100\n") || p.Covered != 9 {
		t.Errorf("covered %d samples with\n%s", p.Covered, text)
	}
}

func TestABinaryWithoutLinesIsRefused(t *testing.T) {
	if err := NewSource(LinesOnly).Add(testenv.Compile(t, mixing, "-s")); !errors.Is(err, ErrNoLines) {
		t.Errorf("got %v", err)
	}
}

func TestGCCPlacesTheProfiledFunctionInHotText(t *testing.T) {
	for _, cc := range []string{"gcc", "gcc-11"} {
		t.Run(cc, func(t *testing.T) {
			testenv.Need(t, cc)
			dir := t.TempDir()
			testenv.Write(t, dir, map[string]string{"main.c": mixing})
			major, _ := strconv.Atoi(strings.Split(strings.TrimSpace(testenv.Run(t, dir, cc, "-dumpversion")), ".")[0])
			version, dialect := GCCFormat(major)
			testenv.Run(t, dir, cc, "-O2", "-g1", "main.c")
			data := ranThrough(t, filepath.Join(dir, "a.out"), dialect).GCOV(version)
			if err := os.WriteFile(filepath.Join(dir, "p.afdo"), data, 0o666); err != nil {
				t.Fatal(err)
			}
			text := testenv.Run(
				t,
				dir,
				cc,
				"-O2",
				"-ffunction-sections",
				"-fauto-profile=p.afdo",
				"-S",
				"-o-",
				"main.c",
			)
			if !strings.Contains(text, ".text.hot.hot") || strings.Contains(text, ".text.hot.idle") {
				t.Errorf("wrong sections in\n%s", text)
			}
		})
	}
}

func TestLLVMDiscriminatorsHoldABlockAndItsCopies(t *testing.T) {
	for bits, want := range map[uint32][2]uint64{0: {0, 1}, 4: {2, 1}, 17: {0, 4}, 1026: {1, 4}, 0xc2: {33, 1}} {
		if block, copies := LLVMDiscriminators.decode(bits); uint64(block) != want[0] || copies != want[1] {
			t.Errorf("%d gave block %d and %d copies, want %v", bits, block, copies, want)
		}
	}
}

func TestFinishedProfilesAreCounted(t *testing.T) {
	p := ranThrough(t, testenv.Compile(t, mixing, "-O2", "-g1"), LinesOnly)
	for version := uint32(1); version <= 3; version++ {
		data := p.GCOV(version)
		if n, err := GCOVFunctions(data); n != 2 || err != nil {
			t.Errorf("version %d has %d functions: %v", version, n, err)
		}
		if _, err := GCOVFunctions(data[:30]); err == nil {
			t.Errorf("version %d passed when cut short", version)
		}
	}
	if n := LLVMFunctions(string(p.LLVM()) + "[main:1 @ hot]:5:0\n 1: 5\n[main:2 @ idle]:5:0\n"); n != 3 {
		t.Errorf("the text has %d functions", n)
	}
}
