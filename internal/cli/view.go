package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
)

const defaultResults = "optbench-results"

// viewFlags say where stored runs are, and how to show one.
type viewFlags struct {
	outputFlags
	results string
	metrics []string
	details bool
	// noise says how far earlier runs differ, for a gate on unpaired samples.
	noise check.Noise
}

func (o *viewFlags) register(cmd *cobra.Command) {
	o.outputFlags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&o.results, "results", defaultResults, "`folder` of stored runs")
	f.BoolVar(&o.details, "details", false, "print every workload's table and notes, its resources and its builds")
	if f.Lookup("metric") == nil {
		f.StringSliceVar(&o.metrics, "metric", nil,
			"also compare these `metrics` in tables, such as memory,instructions or all")
	}
}

// detailed resolves --metric among the units that there can be.
func (o *viewFlags) detailed(units []results.Unit) (chosen []results.Unit, err error) {
	labels := []string{"all"}
	for _, unit := range units {
		labels = append(labels, unit.Label())
	}
	for _, name := range o.metrics {
		if !slices.Contains(labels, name) && !slices.Contains(units, results.Unit(name)) {
			return nil, errors.New("--metric: " + suggest.Unknown("metric", name, labels))
		}
	}
	for _, unit := range units {
		named := slices.ContainsFunc(o.metrics, func(name string) bool {
			return name == "all" || unit.Is(name)
		})
		if named && unit != results.Time && !slices.Contains(chosen, unit) {
			chosen = append(chosen, unit)
		}
	}
	return chosen, nil
}

// show writes a run everywhere that was asked. It fails if a cell did, or as
// the run's gate or claims say.
func (o *viewFlags) show(cmd *cobra.Command, run *results.Run, stored []byte) (err error) {
	if run.Sources != nil && o.metrics == nil {
		// As benchstat does.
		o.metrics = []string{"all"}
	}
	view := reporters.View{Report: compare.New(run), Stored: stored, Details: o.details}
	units := slices.Concat(results.StandardUnits, view.Units)
	for _, w := range run.Tables {
		for _, c := range w.Counters {
			units = append(units, c.Unit)
		}
	}
	// A run that measured nothing does not list its counters, so an unknown metric is then no mistake.
	view.Detailed, err = o.detailed(units)
	if err != nil && view.Count(results.OK) > 0 {
		return err
	}
	if run.Gate != nil {
		return o.showGate(cmd, view)
	}
	if run.Claims != nil {
		return o.showClaims(cmd, view)
	}
	var document reporters.Document = view
	if run.Sides != nil {
		document = reporters.EffectReport{View: view, Effect: check.JudgeEffect(view.Report)}
	}
	errs := []error{o.write(cmd.OutOrStdout(), document)}
	if gap := run.Partial(); gap != "" && run.Shard == nil {
		errs = append(errs, errors.New(gap))
	}
	if n := view.Failures(); n > 0 {
		errs = append(errs, fmt.Errorf("%s failed", phrase.Plural(n, "cell")))
	} else if reporters.MeasuredNothing(view) {
		errs = append(errs, errors.New("nothing was measured"))
	}
	return failed(errors.Join(errs...))
}
