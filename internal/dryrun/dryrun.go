//go:build linux

// Package dryrun lays out what a run would do.
package dryrun

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/reporters"
)

// Text lists the cells with their commands. lanes is empty, or comes from [Lanes].
func Text(cells []bench.PlannedCell, lanes string) string {
	var text strings.Builder
	for _, c := range cells {
		writeCell(&text, c)
	}
	text.WriteString(lanes)
	text.WriteString(phrase.Plural(len(cells), "cell") + ". Commands run in a private copy of the workload's folder.\n")
	text.WriteString("They rely on optbench, which also stands in for a project's compiler; ")
	text.WriteString("for a script, see `optbench export`.\n")
	return reporters.Inert(secret.Hide(text.String()))
}

func writeCell(text *strings.Builder, c bench.PlannedCell) {
	item := func(label, value string) { fmt.Fprintf(text, "  %-8s %s\n", label, value) }
	commands := func(label string, list ...cmdline.Command) {
		for _, command := range list {
			if !command.IsZero() {
				item(label, command.String())
			}
		}
	}
	if c.Baseline == c.Variant {
		fmt.Fprintf(text, "%s, the baseline\n", c.Cell)
	} else {
		fmt.Fprintf(text, "%s, against %s\n", c.Cell, c.Baseline)
	}
	if c.Failure != nil {
		item(string(c.Failure.Status), c.Failure.Reason+"\n")
		return
	}
	for _, command := range c.Commands {
		item("build", command)
	}
	commands("setup", c.Workload.Setup...)
	commands("prepare", c.Workload.Prepare...)
	if server := c.Workload.Serve; server != nil {
		commands("serve", server.Start)
		commands("ready", server.Ready)
	}
	for _, row := range c.Rows {
		line := row.Command.String()
		if row.Name != c.Workload.Name {
			line += "  # " + row.Name
		}
		item("run", line)
	}
	commands("check", c.Workload.Output.Check)
	for _, note := range c.Notes {
		item("note", note)
	}
	text.WriteString("\n")
}

// Lanes says on which cores the first workloads would start.
func Lanes(plan bench.LanePlan) string {
	if plan.Count == 0 {
		return "There would be one lane, since lanes take two workloads and two physical cores.\n\n"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d lanes. If each program keeps one thread busy, these workloads start together:\n", plan.Count)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  workload\tCPUs\tkept idle\tsocket\tnode\tlast-level cache")
	for _, lane := range plan.First {
		fmt.Fprintf(table, "  %s\t%s\n", lane.Workload, describeCores(lane.Cores))
		if lane.Load != nil {
			fmt.Fprintf(table, "    its load\t%s\n", describeCores(lane.Load))
		}
	}
	// A strings.Builder takes any text.
	_ = table.Flush()
	if plan.Later > 0 {
		fmt.Fprintf(&text, "Waiting for cores: %s.\n", phrase.Plural(plan.Later, "workload"))
	}
	if plan.Alone > 0 {
		fmt.Fprintf(&text, "Measured alone afterwards: %s.\n", phrase.Plural(plan.Alone, "workload"))
	}
	return text.String() + "\n"
}

// describeCores returns the columns of a lane, with tabs between them.
func describeCores(cores []host.Core) string {
	var cpus, threads []int
	var sockets, nodes, caches []string
	for _, c := range cores {
		cpus = append(cpus, c.CPU)
		threads = append(threads, c.Threads...)
		sockets = append(sockets, strconv.Itoa(c.Socket))
		nodes = append(nodes, strconv.Itoa(c.Node))
		caches = append(caches, c.LastCache)
	}
	slices.Sort(threads)
	idle := slices.DeleteFunc(slices.Compact(threads), func(cpu int) bool { return slices.Contains(cpus, cpu) })
	columns := []string{cpulist.Format(cpus), cpulist.Format(idle)}
	for _, values := range [][]string{sockets, nodes, caches} {
		slices.Sort(values)
		columns = append(columns, strings.Join(slices.Compact(values), " "))
	}
	return strings.Join(columns, "\t")
}
