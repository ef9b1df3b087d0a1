//go:build linux

package explain

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/optbench/optbench/bench/explain/source"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

// callsMix calls mix once, and the function named by HOT in a loop, at hotLine.
const (
	callsMix = `static volatile int total;
static inline int mix(int x) { return x * x ^ 5; }
__attribute__((noinline)) int other(int x) { return x + total; }
int main(int argc, char **argv) {
	total = mix(argc);
	for (int i = 0; i < argc * 1000; i++)
		total += HOT(i);
}
`
	hotLine = 7
)

// unsampledSide builds callsMix and gives it no samples and no remarks.
func unsampledSide(t *testing.T, dir, variant string, flags ...string) (*side, *image) {
	t.Helper()
	testenv.Run(t, dir, append([]string{"gcc", "-O1", "-g", "main.c", "-o", variant}, flags...)...)
	binary, err := profile.OpenBinary(filepath.Join(dir, variant), true)
	if err != nil {
		t.Fatal(err)
	}
	return &side{
		variant:    variant,
		sources:    source.New(&workload.Tree{Dir: dir}),
		frames:     map[code][]*frame{},
		traces:     map[traceID]*trace{},
		executions: make([]map[*trace]float64, 1),
	}, &image{own: true, Binary: binary}
}

// codeAt finds an instruction of a line that is not part of an inlined call.
func codeAt(t *testing.T, im *image, line int) code {
	t.Helper()
	for _, symbol := range im.Symbols() {
		for address := symbol.Address; address < symbol.Address+symbol.Size; address++ {
			if frames := im.Frames(address); len(frames) == 1 && frames[0].Line == line {
				return code{im, address}
			}
		}
	}
	t.Fatalf("line %d has no code", line)
	return code{}
}

func TestAnInlinedCallIsFoundWithoutASampleOrARemark(t *testing.T) {
	const mixLine, loopLine = 2, 6
	for _, c := range []struct {
		name, flag string
		want       []results.Place
	}{
		{"inlined at the hot line", "-DHOT=mix", []results.Place{{File: "main.c", Line: hotLine}}},
		{"inlined only at another line", "-DHOT=other", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			testenv.Write(t, dir, map[string]string{"main.c": callsMix})
			vs, calling := unsampledSide(t, dir, "calling", "-DHOT=mix", "-fno-inline")
			of, inlining := unsampledSide(t, dir, "inlining", c.flag)
			vs.trace([]code{codeAt(t, calling, mixLine), codeAt(t, calling, hotLine)}, false, false).time = 1
			// Every sample lands on the loop's own instructions.
			of.trace([]code{codeAt(t, inlining, loopLine)}, false, false).time = 1

			var got []results.Place
			for _, d := range compareDecisions(newProfiles(of, vs)) {
				if d.Kind != results.InlinedCall || d.Only != "inlining" || d.Callee != "mix" {
					t.Errorf("unexpected decision %+v", d)
				}
				got = append(got, d.Place)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("mix is reported as inlined at %v, want %v", got, c.want)
			}
		})
	}
}
