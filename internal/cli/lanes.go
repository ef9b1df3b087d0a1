//go:build linux

package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/internal/phrase"
)

// planLanes says where a dry run's workloads would start: on this host, or on
// the one whose topology was copied to a folder. It gives "" if no lanes are asked for.
func (flags *spreadFlags) planLanes(experiment *bench.Cells) (string, error) {
	topology := flags.topology
	// A login node says nothing of the nodes that measure.
	if !experiment.WantsLanes() || flags.slurm.tasks > 0 && topology == "" {
		return "", nil
	}
	machine, err := host.This()
	if topology != "" {
		machine, err = host.Copied(topology)
	}
	if err != nil {
		return "", err
	}
	plan, err := experiment.PlanLanes(machine)
	if err != nil {
		return "", err
	}
	if plan.Count == 0 {
		return "There would be one lane, since lanes take two workloads and two physical cores.\n\n", nil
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
	return text.String() + "\n", nil
}

// describeCores gives the columns of a lane, with tabs between them.
func describeCores(cores []host.Core) string {
	var cpus, threads []int
	var sockets, nodes, caches []string
	for _, c := range cores {
		cpus, threads = append(cpus, c.CPU), append(threads, c.Threads...)
		sockets, nodes = append(sockets, strconv.Itoa(c.Socket)), append(nodes, strconv.Itoa(c.Node))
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
