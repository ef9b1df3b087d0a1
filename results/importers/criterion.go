package importers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/optbench/optbench/results"
)

// Criterion takes all the samples of a benchmark in one process, back to back. They share its
// addresses and the state of the machine, so an execution gives one sample: criterion's own estimate.

func init() {
	register(&tool{
		name: "criterion",
		formats: []*format{
			{evidence: byOwnKey, recognise: isCriterionSamples, read: readCriterionSamples, summarises: true},
			{evidence: byLine, recognise: isCriterionLog, read: readCriterionLog, summarises: true},
		},
		remedy: "run it with --bench, without which criterion only tests",
		// A folder of its own also keeps an execution from comparing itself with the one before.
		env:  func(report string) []string { return []string{"CRITERION_HOME=" + report} },
		home: criterionHome,
	})
}

var (
	// criterionObject matches an object whose first lists are those of sample.json.
	criterionObject = regexp.MustCompile(`\A\s*\{[^[]*"(iters|times)"\s*:\s*\[[^\]]*(\]\s*,\s*"(times|iters)"|\z)`)
	// criterionPair matches the two lists that old versions wrote in its place.
	criterionPair = regexp.MustCompile(`\A\s*\[\s*\[\s*\d`)
)

func isCriterionSamples(text []byte) bool {
	object := jsonStart.FindIndex(text)
	return object != nil && criterionObject.Match(text[object[0]:]) || criterionPair.Match(text)
}

// A criterionID is what benchmark.json, beside sample.json, says.
type criterionID struct {
	// Title is the name as printed. Unlike FullID it is unique, but it may have been shortened.
	Title     string
	FullID    string `json:"full_id"`
	Directory string `json:"directory_name"`
}

// identifyCriterion gives the name of the benchmark of a sample.json, and its folder within criterion's.
func identifyCriterion(samples string) (name, directory string) {
	var id criterionID
	folder, _ := filepath.Abs(filepath.Dir(samples))
	if text, err := os.ReadFile(
		filepath.Join(folder, "benchmark.json"),
	); err == nil &&
		json.Unmarshal(text, &id) == nil {
		return cmp.Or(id.Title, id.FullID, "benchmark"), id.Directory
	}
	// The path is all there is to go by, if the file is still in criterion's folder.
	_, directory, _ = strings.Cut(filepath.ToSlash(filepath.Dir(folder)), "/criterion/")
	return cmp.Or(directory, "benchmark"), directory
}

// criterionHome recognises HOME/GROUP/FUNCTION/VALUE/new/sample.json, in which only the group is
// always there. The folders beside "new" hold earlier executions.
func criterionHome(path string) string {
	if filepath.Base(path) != "sample.json" || filepath.Base(filepath.Dir(path)) != "new" {
		return ""
	}
	_, directory := identifyCriterion(path)
	if directory == "" {
		return ""
	}
	return filepath.Join(filepath.Dir(path), strings.Repeat("../", strings.Count(directory, "/")+2))
}

// criterionRuns is sample.json. Each run has a count of iterations, and took so many nanoseconds for them all.
type criterionRuns struct {
	Mode  string `json:"sampling_mode"`
	Iters []float64
	Times []float64
}

func readCriterionSamples(r io.Reader, s *sheet) error {
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	var runs criterionRuns
	if criterionPair.Match(text) {
		if filepath.Base(s.file) != "sample.json" {
			// Any table of numbers looks alike.
			return nil
		}
		var lists [2][]float64
		err = json.Unmarshal(text, &lists)
		runs.Iters, runs.Times = lists[0], lists[1]
	} else {
		runs, err = decodeJSON[criterionRuns](text)
	}
	if err != nil {
		return err
	}
	isMissing := func(x float64) bool { return x <= 0 }
	if len(runs.Iters) == 0 || len(runs.Iters) != len(runs.Times) ||
		slices.ContainsFunc(slices.Concat(runs.Iters, runs.Times), isMissing) {
		return errors.New("each of criterion's samples needs a count of iterations and a time, both above 0")
	}
	name, _ := identifyCriterion(s.file)
	return s.add(timing("", name, runs.estimate()*results.Seconds("ns")))
}

// estimate gives the nanoseconds of an iteration, as criterion prints them. Where the runs grow
// longer, that is the slope of a line through the origin, and otherwise their mean.
func (r criterionRuns) estimate() float64 {
	if r.Mode != "Flat" {
		return floats.Dot(r.Iters, r.Times) / floats.Dot(r.Iters, r.Iters)
	}
	return floats.Sum(floats.DivTo(make([]float64, len(r.Times)), r.Times, r.Iters)) / float64(len(r.Times))
}

var (
	// criterionTime matches a name, unless that is on the line before, and an estimate between its bounds.
	// The line of a change has percentages, and no units.
	criterionTime = regexp.MustCompile(`^(.*?)\s*time:\s+\[\s*\S+ +[^\d\s+−-]\S* +(\S+) +(\S+) +\S+ +\S+\]$`)
	// criterionTarget matches what cargo prints before it starts a program.
	criterionTarget = regexp.MustCompile(`^\s+Running (?:unittests )?(\S+) \(.*\)$`)
	criterionStart  = regexp.MustCompile(`Benchmarking (.*): Warming up for `)
)

func isCriterionLog(text []byte) bool {
	if !bytes.Contains(text, []byte("time:")) {
		return false
	}
	return hasLine(text, criterionTime)
}

// readCriterionLog reads what `cargo bench` prints. A name that comes again is from another execution.
func readCriterionLog(r io.Reader, s *sheet) error {
	// started is the benchmark that is being measured, if the log says so.
	var program, started, previous string
	unfinished := func() {
		if started != "" {
			s.fail(timing(program, started, 0), "criterion began it, and gave no time")
		}
		started = ""
	}
	err := eachLine(r, func(line string) error {
		before := previous
		previous = cmp.Or(strings.TrimSpace(line), previous)
		if m := criterionTarget.FindStringSubmatch(line); m != nil {
			unfinished()
			program = m[1]
		} else if m := criterionStart.FindStringSubmatch(line); m != nil {
			unfinished()
			started = m[1]
		}
		m := criterionTime.FindStringSubmatch(line)
		if m == nil && strings.Contains(line, "time:   [") && !strings.Contains(line, "%") {
			return fmt.Errorf("%.60q lacks a time between two bounds", strings.TrimSpace(line))
		} else if m == nil {
			return nil
		}
		name := strings.TrimSpace(cmp.Or(m[1], before))
		if started != "" && strings.HasSuffix(name, started) {
			// The benchmark may have printed something, and not ended its line.
			name, started = started, ""
		}
		unfinished()
		x, err := strconv.ParseFloat(m[2], 64)
		if err != nil || name == "" {
			return fmt.Errorf("%.60q lacks a name or a number", strings.TrimSpace(line))
		}
		result := timing(program, name, x*results.Seconds(m[3]))
		if results.Seconds(m[3]) == 0 {
			// It measures something else, such as cycles.
			unit, factor := results.BaseUnit(m[3] + "/op")
			result.Values[0].Unit, result.Values[0].Value = string(unit), x*factor
		}
		return s.add(result)
	})
	s.cutShort = s.cutShort || started != ""
	unfinished()
	return err
}
