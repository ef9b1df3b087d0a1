//go:build linux

package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// An entry is what the page says of one example.
type entry struct {
	// rows are its lines of the table.
	rows, section string
}

const introduction = `# Verdicts on published claims

Figures that circulate in articles on compiler optimisation, as [judged](claims.md) by ` + "`optbench claim`" + `. A verdict
holds for the programs, compilers and host named here. ` + "`make claims`" + ` writes this page from the
[examples](../examples/claims/README.md), and on your host it may come out otherwise.

`

const reading = `A published figure is read as "at least", and a range as "within". The intervals of one claim's parts hold together with
95% confidence. Over several programs, the figure is their geomean.

| # | Part | Measured | Verdict |
|--:|---|---|---|
`

// A section keeps its host and compilers in comments, from which the top of the page is made.
const (
	hostTag     = "host"
	compilerTag = "compiler"
)

func tag(name, value string) string { return fmt.Sprintf("<!-- %s: %s -->\n", name, value) }

func tagged(text, name string) (values []string) {
	for _, match := range regexp.MustCompile(`(?m)^<!-- `+name+`: (.*) -->$`).FindAllStringSubmatch(text, -1) {
		values = append(values, match[1])
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func (e example) rowStart() string     { return fmt.Sprintf("| %d |", e.number) }
func (e example) headingStart() string { return fmt.Sprintf("## %d. ", e.number) }

// plain keeps a tool's message from being read as markdown.
var plain = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ").Replace

func newEntry(e example, run *results.Run, options []string) entry {
	var rows, section strings.Builder
	fmt.Fprintf(&section, "%s%s\n\n%s\n\n", e.headingStart(), e.title, e.setting)
	claims, _ := check.JudgeClaims(run)
	for _, judged := range claims {
		c := reporters.ClaimReport{ClaimResult: judged, Run: run}
		fmt.Fprintf(&rows, "%s %s | %s | %s |\n", e.rowStart(), plain(c.Says), plain(measured(c)), c.Verdict)
		fmt.Fprintf(&section, "- **%s.** %s\n", plain(c.Says), plain(c.Answer()))
		for _, detail := range append(byWorkload(c), c.NoteLines()...) {
			fmt.Fprintf(&section, "  - %s\n", plain(detail))
		}
	}
	var versions []string
	tags := tag(
		hostTag,
		fmt.Sprintf("%s, %d CPUs, Linux %s on %s", run.Host.CPU, run.Host.CPUs, run.Host.Kernel, run.Host.Arch),
	)
	for _, c := range run.Compilers {
		if c.Version != "" {
			versions, tags = append(versions, c.Version), tags+tag(compilerTag, c.Version)
		}
	}
	path := filepath.ToSlash(e.matrix)
	fmt.Fprintf(&section, "\n[The matrix](../%s) was judged on %s", path, run.Started.UTC().Format("2006-01-02"))
	if versions != nil {
		fmt.Fprintf(&section, ", with %s", strings.Join(versions, " and "))
	}
	if len(options) > 0 {
		fmt.Fprintf(&section, ", under `%s`", strings.Join(options, " "))
	}
	return entry{rows.String(), section.String() + ".\n\n" + tags}
}

// measured gives each contest's figure, and names the contests if there are several.
func measured(c reporters.ClaimReport) string {
	var figures []string
	for _, contest := range c.Contests {
		figure := "–"
		if contest.Verdict != check.Unmeasurable {
			figure = c.Measured(contest.Ruling)
		}
		if len(c.Contests) > 1 {
			figure = contest.Of + ": " + figure
		}
		figures = append(figures, figure)
	}
	return strings.Join(figures, "; ")
}

// byWorkload gives the figures behind a geomean.
func byWorkload(c reporters.ClaimReport) (lines []string) {
	for _, contest := range c.Contests {
		for _, row := range contest.Rows {
			if len(contest.Rows) > 1 && row.Verdict != check.Unmeasurable {
				lines = append(lines, fmt.Sprintf("%s on %s: %s", contest.Of, row.Workload, c.Measured(row.Ruling)))
			}
		}
	}
	return lines
}

func writePage(entries map[int]entry) string {
	var rows, sections string
	for _, number := range slices.Sorted(maps.Keys(entries)) {
		rows, sections = rows+entries[number].rows, sections+"\n"+entries[number].section
	}
	return fmt.Sprintf(
		"%s- Host: %s\n- Compilers: %s\n\n%s%s%s",
		introduction,
		strings.Join(
			tagged(sections, hostTag),
			"; ",
		),
		strings.Join(tagged(sections, compilerTag), ", "),
		reading,
		rows,
		sections,
	)
}

// readPage undoes [writePage], for the examples that still exist.
func readPage(page string, examples []example) map[int]entry {
	entries := map[int]entry{}
	for _, e := range examples {
		var found entry
		inSection := false
		for line := range strings.Lines(page) {
			if strings.HasPrefix(line, "## ") {
				inSection = strings.HasPrefix(line, e.headingStart())
			}
			if inSection {
				found.section += line
			} else if strings.HasPrefix(line, e.rowStart()) {
				found.rows += line
			}
		}
		if found.section != "" {
			entries[e.number] = entry{found.rows, strings.TrimSpace(found.section) + "\n"}
		}
	}
	return entries
}
