package matrix

import (
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/results"
)

// A BenchmarkFilter chooses among the benchmarks that a program reports. It is a
// regular expression that Go and Google Benchmark read alike. The empty one keeps them all.
type BenchmarkFilter string

// OneBenchmark returns the filter that keeps a benchmark, and none whose name merely starts alike.
func OneBenchmark(name string) BenchmarkFilter {
	return BenchmarkFilter("^" + regexpSyntax.ReplaceAllString(name, `\$0`) + "$")
}

// regexpSyntax matches what POSIX lets a backslash escape, which is less than Go does.
var regexpSyntax = regexp.MustCompile(`[.[\\()*+?{|^$]`)

var wildcards = strings.NewReplacer(`\*`, `[^/]*`, `\?`, `[^/]`)

// partsLike returns an expression that matches a pattern against whole slash-separated parts of a name. start is
// the expression for what comes before the first part.
func partsLike(start, pattern string) string {
	return start + wildcards.Replace(regexpSyntax.ReplaceAllString(pattern, `\$0`)) + "(/|$)"
}

// Keeps reports whether the filter chooses a benchmark, named as its program names it.
func (f BenchmarkFilter) Keeps(name string) bool {
	kept, _ := regexp.MatchString(string(f), name)
	return kept || f == ""
}

// Env returns the variables that make the row's program run only the chosen benchmarks, if it can be told.
func (r Row) Env() []string {
	if r.Benchmarks == "" {
		return nil
	}
	return []string{"BENCHMARK_FILTER=" + string(r.Benchmarks)}
}

// A choice is what --only asks for.
type choice struct {
	selector
	// benchmarks holds, by row, expressions for the benchmarks that were named. Other rows are measured whole.
	benchmarks map[string][]string
}

func newChoice() choice { return choice{selector{}, map[string][]string{}} }

// includeBenchmark treats a pattern as the name of a benchmark, which only its program can confirm. It reports
// false if no program reports benchmarks, or if the pattern looks like a misspelling of a known name.
func (c *catalogue) includeBenchmark(only choice, pattern string) bool {
	var suites []string
	for _, w := range c.matrix.Workloads {
		for _, row := range w.Rows {
			if !w.Metrics.IsZero() {
				suites = append(suites, row.Name)
			}
		}
	}
	qualified := false
	for _, row := range suites {
		if rest, ok := strings.CutPrefix(pattern, row+"/"); ok && rest != "" {
			only.benchmarks[row] = append(only.benchmarks[row], partsLike("^", rest))
			qualified = true
		}
	}
	if qualified || pattern == "" || c.resemblesName(pattern) {
		return qualified
	}
	for _, row := range suites {
		only.benchmarks[row] = append(only.benchmarks[row], partsLike("(^|/)", pattern))
	}
	return suites != nil
}

// resemblesName reports whether a pattern is nearly a name of the matrix, or starts with one.
func (c *catalogue) resemblesName(pattern string) bool {
	first, _, _ := strings.Cut(pattern, "/")
	return slices.ContainsFunc(axes, func(a axis) bool {
		isTypo := !results.IsPattern(pattern) && suggest.IsTypo(pattern, c.list(a))
		return isTypo || first != pattern && c.find(a, first) != nil
	})
}

// selectSuites adds the rows whose benchmarks were named. A row that was itself named keeps all its benchmarks.
func (only choice) selectSuites() {
	for row := range only.benchmarks {
		if only.selector[workloadAxis][row] {
			delete(only.benchmarks, row)
		}
		only.add(workloadAxis, row)
	}
}

// narrow sets the benchmark filter of each row of the cells.
func (only choice) narrow(cells []Cell) []Cell {
	for _, cell := range cells {
		for i, row := range cell.Rows {
			cell.Rows[i].Benchmarks = BenchmarkFilter(strings.Join(only.benchmarks[row.Name], "|"))
		}
	}
	return cells
}

// splitTerms splits a filter at its commas, except for commas within a name such as "BM_map<int,int>".
func splitTerms(filter string) (terms []string) {
	depth, start := 0, 0
	for i, r := range filter {
		switch {
		case r == '<' || r == '(':
			depth++
		case r == '>' || r == ')':
			depth--
		case r == ',' && depth <= 0:
			terms = append(terms, strings.TrimSpace(filter[start:i]))
			start = i + 1
		}
	}
	return append(terms, strings.TrimSpace(filter[start:]))
}
