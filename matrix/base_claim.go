package matrix

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/optbench/optbench/results"
)

// ClaimOnChange reads from the command line a claim that sets the working tree
// against a revision. It is of any gain unless it gives one, and "of" only narrows it.
func (m *Matrix) ClaimOnChange(values map[string]string) (Claim, error) {
	if values["vs"] != "" {
		return Claim{}, errors.New("--base and --vs each say what it is set against; give one")
	}
	values = maps.Clone(values)
	if !slices.ContainsFunc(results.Scales, func(scale results.Scale) bool { return values[string(scale)] != "" }) {
		scale := results.Speedup
		if metric := results.ParseMetric(values["metric"]); metric != "" && metric != results.PrimaryMetric {
			scale = results.Smaller
		}
		values[string(scale)] = "0%"
	}
	n := typedMap(values)
	f := n.fields(ClaimKeys...)
	c := readStatement(n, f, m.catalogue())
	if !f["of"].absent() {
		c.Of = m.loader.variant(f["of"])
	}
	return c, n.d.typedError()
}

// Between resolves a claim on a change against cells in which each of the old side
// is the baseline of one of the new. It gives those that the claim needs: the rows
// that it is about, and that both sides have.
func (c Claim) Between(cells []Cell, now, old string) (needed []Cell, resolved results.Claim, err error) {
	type build struct {
		workload string
		Variant
	}
	olds := map[build]Cell{}
	for _, cell := range cells {
		if cell.Workload.Revision != nil {
			olds[build{cell.Workload.Name, cell.Variant}] = cell
		}
	}
	resolved = c.Claim
	resolved.Says = cmp.Or(c.Says, c.describe(now, old))
	for _, cell := range cells {
		before, paired := olds[build{cell.Workload.Name, cell.Baseline}]
		if !paired || cell.Workload.Revision != nil || !c.Of.admits(cell.Variant) {
			continue
		}
		rows := slices.DeleteFunc(slices.Clone(before.Rows), func(row Row) bool {
			return !c.only.matches(cell.Variant, row.Name)
		})
		if len(rows) == 0 {
			continue
		}
		before.Rows, cell.Rows = rows, rows
		needed = append(needed, before, cell)
		resolved.Contests = withRows(resolved.Contests, cell)
	}
	if needed == nil {
		return nil, resolved, errors.New("nothing that the claim is about is in both " + now + " and " + old)
	}
	return needed, resolved, nil
}

// admits reports whether a variant has the parts that v names, if it names any.
func (v Variant) admits(other Variant) bool {
	return (v.Compiler == nil || v.Compiler == other.Compiler) && (v.FlagSet == nil || v.FlagSet == other.FlagSet)
}

// withRows adds a cell's rows to the contest of its variant and its baseline.
func withRows(contests []results.Contest, cell Cell) []results.Contest {
	of := cell.Variant.String()
	i := slices.IndexFunc(contests, func(contest results.Contest) bool { return contest.Of == of })
	if i < 0 {
		i = len(contests)
		contests = append(contests, results.Contest{Of: of, Vs: cell.Baseline.String()})
	}
	for _, row := range cell.Rows {
		contests[i].Workloads = append(contests[i].Workloads, row.Name)
	}
	return contests
}
