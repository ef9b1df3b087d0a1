package importers

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

// readReal runs a harness, and gives its readings once they have the names that are wanted. Each
// benchmark sleeps for 2 ms, so on any machine a wrong scale gives too little, or far too much.
func readReal(t *testing.T, h Harness, names []string, args ...string) ([]results.Reading, Output) {
	t.Helper()
	o := Output{Report: filepath.Join(t.TempDir(), "report")}
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), h.Env(o.Report)...)
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, stdout)
	}
	o.Stdout = string(stdout)
	readings, err := h.Read(o)
	var got []string
	for _, r := range readings {
		got = append(got, r.Name)
		if seconds := r.Value.Value; r.Unit != results.Time || seconds < 0.002 || seconds >= 2 {
			t.Errorf("%s took %v %s\n%s", r.Name, seconds, r.Unit, stdout)
		}
	}
	if err != nil || !slices.Equal(got, names) {
		t.Fatalf("got %q (%v), want %q\n%s", got, err, names, stdout)
	}
	return readings, o
}

// BenchmarkSleep is there to be read.
func BenchmarkSleep(b *testing.B) {
	b.Run("for 2 ms", func(b *testing.B) {
		for b.Loop() {
			_, _ = os.Stdout.WriteString("a log\n")
			time.Sleep(2 * time.Millisecond)
		}
	})
}

func TestARealGoBenchmarkIsRead(t *testing.T) {
	readReal(t, "go-test", []string{"Sleep/for_2_ms"},
		os.Args[0], "-test.run=^$", "-test.bench=Sleep", "-test.benchtime=2x", "-test.count=3", "-test.cpu=2")
}

func TestARealCatch2SuiteIsReadAlikeFromEachReporter(t *testing.T) {
	if !testenv.Full() {
		t.Skip("Catch2 is slow to compile")
	}
	testenv.Need(t, "g++")
	if !exists("/usr/include/catch2/catch.hpp") {
		testenv.Lacks(t, "catch2")
	}
	const long = "a name that is too long for its column, and_has_a_word_that_is_too_long_for_it_too"
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"a.cpp": `#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_ENABLE_BENCHMARKING
#include <catch2/catch.hpp>
#include <unistd.h>
TEST_CASE("T") {
	SECTION("s") { BENCHMARK("` + long + `") { usleep(2000); }; }
	SECTION("g") { int n = GENERATE(1, 2); BENCHMARK("a") { std::cout << "log\n"; usleep(2000 * n); }; }
}`})
	testenv.Run(t, dir, "g++", "a.cpp")
	for _, options := range []string{"-r console", "-r xml", "--benchmark-no-analysis --use-colour yes"} {
		command := filepath.Join(dir, "a.out") + " --benchmark-samples 3 --benchmark-resamples 100 " + options
		readReal(t, "catch2", []string{"T/s/" + long, "T/g/a", "T/g/a (2)"}, strings.Fields(command)...)
	}
}

func TestARealCriterionSuitesFolderGivesTheTimesThatItPrints(t *testing.T) {
	const crates = "/usr/share/cargo/registry"
	if !testenv.Full() {
		t.Skip("criterion is slow to compile")
	}
	testenv.Need(t, "cargo")
	if found, _ := filepath.Glob(crates + "/criterion-*"); found == nil {
		testenv.Lacks(t, "librust-criterion-dev")
	}
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		".cargo/config.toml": "[source]\ncrates-io.replace-with = 'debian'\ndebian.directory = '" + crates + "'\n",
		"Cargo.toml": "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n" +
			"[dependencies]\ncriterion = {version = '*', default-features = false}\n[profile.dev]\ndebug = false\n",
		"src/main.rs": `use criterion::*;
fn all(c: &mut Criterion) {
	let mut group = c.benchmark_group("a group");
	for (name, mode) in [("flat", SamplingMode::Flat), ("linear<with a long name>", SamplingMode::Linear)] {
		group.sampling_mode(mode);
		group.bench_function(name, |b| b.iter(|| std::thread::sleep(std::time::Duration::from_millis(2))));
	}
}
criterion_group!(benches, all);
criterion_main!(benches);`,
	})
	testenv.Run(t, dir, "cargo", "build", "--offline", "--target-dir", "target")
	const options = " --bench --noplot --warm-up-time 1 --measurement-time 1 --sample-size 10 --nresamples 1001"
	names := []string{"a group/flat", "a group/linear<with a long name>"}
	stored, o := readReal(t, "criterion", names, strings.Fields(filepath.Join(dir, "target/debug/a")+options)...)
	printed, err := Harness("criterion").Read(Output{Stdout: o.Stdout})
	agree := func(a, b results.Reading) bool {
		return a.Name == b.Name && math.Abs(a.Value.Value/b.Value.Value-1) < 1e-4
	}
	if err != nil || !exists(o.Report) || !slices.EqualFunc(stored, printed, agree) {
		t.Errorf("its folder gives %v, and its output %v (%v)", stored, printed, err)
	}
}
