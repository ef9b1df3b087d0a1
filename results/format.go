package results

import (
	"fmt"
	"net/url"
	"strings"
)

// FormatVersion is the version of the files that we write, and the newest
// that we read.
const FormatVersion = 2

// Extension ends the name of a stored run.
const Extension = ".bench"

// magic opens a file, followed by its version.
const magic = "# optbench results "

// A record is a comment: "# KIND JSON". Long JSON goes on in lines that start
// with continuation, since benchstat stops at a line of 64 KiB.
type recordKind string

const (
	runRecord      recordKind = "run"
	workloadRecord recordKind = "workload"
	cellRecord     recordKind = "cell"
	// Builds and rounds each close the benchmark lines before them.
	buildRecord recordKind = "build"
	roundRecord recordKind = "round"
	endRecord   recordKind = "end"
	// Only a run with lanes has these.
	soloRecord       recordKind = "solo"
	withdrawalRecord recordKind = "withdrawal"

	continuation = "#+ "
	maxChunk     = 32 << 10
)

// round is the body of a round record.
type round struct {
	Workload string `json:"workload"`
	// N counts from 1.
	N int `json:"n"`
	// Order gives the lines' positions, from 0, in the order of execution.
	Order []int `json:"order"`
	// Reported counts the further lines, of metrics that the program reported.
	Reported int `json:"reported,omitempty"`
	// Repeats and Neighbours are as in [Round].
	Repeats    int     `json:"repeats,omitempty"`
	Neighbours float64 `json:"neighbours,omitempty"`
}

// BenchmarkName spells a cell so that benchstat can project on /compiler and
// /flags, and no two cells merge.
func BenchmarkName(c *Cell) string {
	compiler, flags, _ := strings.Cut(c.Variant, "/")
	escape := func(s string) string { return strings.ReplaceAll(url.PathEscape(s), "=", "%3D") }
	// A parameter stays a key of its own.
	workload := strings.ReplaceAll(url.PathEscape(c.Workload), "%2F", "/")
	name := fmt.Sprintf("%s/compiler=%s/flags=%s", workload, escape(compiler), escape(flags))
	if c.Command != "" {
		name = fmt.Sprintf("%s/command=%s", workload, escape(c.Variant))
	}
	// A last "-8" would be read as GOMAXPROCS.
	if stem := strings.TrimRight(name, "0123456789"); stem != name && strings.HasSuffix(stem, "-") {
		return stem[:len(stem)-1] + "%2D" + name[len(stem):]
	}
	return name
}
