//go:build linux

// Prior surveys what each of tune's moves does to some programs, one move at a time
// at -O3, and writes the tallies that a search starts from. `make prior` runs it from
// the top of the repository, with the optbench that it has just built on PATH.
//
// Its programs must stay apart from those on which internal/tools/peers judges the search.
//
// Usage:
//
//	prior [COMPILER...]
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/tune/space"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

const (
	priorFile = "bench/tune/space/prior.json"
	// programsDir holds drivers of the stb libraries, which Debian has as libstb-dev.
	programsDir = "internal/tools/prior/programs"
)

// fromCorpus holds the other programs, with inputs of about 10 ms.
var fromCorpus = []string{
	"{corpus: bubble-sort, run: $BIN 2500 1}",
	"{corpus: lto-hot, run: $BIN 500000 1}",
	"{corpus: saxpy, run: $BIN 3000 1}",
}

func main() {
	log.SetFlags(0)
	compilers := os.Args[1:]
	if len(compilers) == 0 {
		compilers = []string{"gcc", "clang"}
	}
	if err := run(context.Background(), compilers); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, compilers []string) error {
	survey := space.Survey{}
	text, err := os.ReadFile(priorFile)
	if err == nil {
		err = json.Unmarshal(text, &survey)
	}
	if err != nil {
		return err
	}
	for _, name := range compilers {
		compiler := &matrix.Compiler{Name: name, CC: name}
		t, err := toolchain.Find(ctx, compiler)
		if err != nil {
			return err
		}
		baseline := matrix.Variant{Compiler: compiler, FlagSet: &matrix.FlagSet{Flags: []string{"-O3"}}}
		s := space.New(space.Options{Baseline: baseline, Toolchains: []*toolchain.Toolchain{t}})
		offers, err := s.Moves(ctx, s.Start().Foundation)
		if err != nil {
			return err
		}
		if survey[t.Family], err = surveyMoves(ctx, name, offers); err != nil {
			return err
		}
	}
	return write(survey)
}

func surveyMoves(ctx context.Context, compiler string, offers []space.Offer) (map[string]space.Tally, error) {
	programs, err := listPrograms()
	if err != nil {
		return nil, err
	}
	tallies := map[string]space.Tally{}
	for _, program := range programs {
		log.Printf("%s: %d moves on %s", compiler, len(offers), program)
		if err := surveyProgram(ctx, compiler, program, offers, tallies); err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

func listPrograms() ([]string, error) {
	dir, err := filepath.Abs(programsDir)
	if err != nil {
		return nil, err
	}
	sources, err := filepath.Glob(filepath.Join(dir, "*.c"))
	programs := slices.Clone(fromCorpus)
	for _, source := range sources {
		programs = append(programs, fmt.Sprintf("{dir: %q, sources: %s, libs: -lm}", dir, filepath.Base(source)))
	}
	return programs, err
}

// A change of time counts from this size, if it is unlikely to be noise. One of size counts from a tenth of that.
const (
	clearChange = 0.025
	unlikely    = 0.02
)

// surveyProgram adds one program to the tallies. It times only the moves that change its code.
func surveyProgram(
	ctx context.Context,
	compiler, program string,
	offers []space.Offer,
	tallies map[string]space.Tally,
) error {
	dir, err := os.MkdirTemp("", "optbench-prior")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	built, err := measure(ctx, dir, compiler, program, offers, "--rounds", "1", "--layouts", "1")
	if err != nil {
		return err
	}
	var changing []space.Offer
	for _, c := range built {
		t := tallies[c.move.Name]
		switch {
		case c.Unit == results.Time && c.Identical:
			t.Programs++
		case c.Unit == results.Time:
			t.Programs, t.Changed, changing = t.Programs+1, t.Changed+1, append(changing, c.move)
		case c.Unit == results.TextSize && c.Ratio < 1-clearChange/10:
			t.Smaller++
		case c.Unit == results.TextSize && c.Ratio > 1+clearChange/10:
			t.Larger++
		}
		tallies[c.move.Name] = t
	}
	timed, err := measure(ctx, dir, compiler, program, changing, "--rounds", "12", "--layouts", "12")
	for _, c := range timed {
		t := tallies[c.move.Name]
		switch {
		case c.Unit != results.Time || c.P > unlikely:
		case c.Ratio < 1-clearChange:
			t.Faster++
		case c.Ratio > 1+clearChange:
			t.Slower++
		}
		tallies[c.move.Name] = t
	}
	return err
}

// A comparison is a move against plain -O3, as optbench reports it.
type comparison struct {
	Variant   string
	Unit      results.Unit
	Ratio, P  float64
	Identical bool
	move      space.Offer
}

func measure(
	ctx context.Context, dir, compiler, program string, offers []space.Offer, options ...string,
) ([]comparison, error) {
	text := fmt.Appendf(nil, "compilers: [%s]\nworkloads: {program: %s}\nflags:\n  plain: -O3\n", compiler, program)
	byVariant := map[string]space.Offer{}
	for i, o := range offers {
		name := "m" + strconv.Itoa(i)
		text = fmt.Appendf(text, "  %s: %q\n", name, "-O3 "+cmdline.Join(o.Words))
		byVariant[compiler+"/"+name] = o
	}
	if err := os.WriteFile(filepath.Join(dir, results.DefaultMatrix), text, 0o666); err != nil {
		return nil, err
	}
	args := append([]string{"run", "--format", "json", "--cache", "cache", "--counters", "none"}, options...)
	cmd := exec.CommandContext(ctx, "optbench", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	// A move that fails has no comparison, and spoils no other.
	out, errRun := cmd.Output()
	var report struct{ Comparisons []comparison }
	if err := json.Unmarshal(out, &report); err != nil || report.Comparisons == nil {
		return nil, fmt.Errorf("optbench: %w\n%s", errRun, &stderr)
	}
	if errRun != nil {
		log.Print(&stderr)
	}
	for i, c := range report.Comparisons {
		report.Comparisons[i].move = byVariant[c.Variant]
	}
	return report.Comparisons, nil
}

// write gives each move a line, so that a new survey can be read as a diff.
func write(survey space.Survey) error {
	text, err := json.Marshal(survey)
	if err != nil {
		return err
	}
	lines := strings.NewReplacer(`:{"-`, ":{\n\"-", `},"`, "},\n\"").Replace(string(text))
	return os.WriteFile(priorFile, []byte(lines+"\n"), 0o666)
}
