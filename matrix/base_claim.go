package matrix

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/optbench/optbench/results"
)

// ClaimOnChange reads from the command line a claim that sets the working tree
// against a revision. Without a stated gain, it claims any gain. The key "of" only narrows it.
func (m *Matrix) ClaimOnChange(values map[string]string) (DeclaredClaim, error) {
	if values["vs"] != "" {
		return DeclaredClaim{}, errors.New("--base and --vs each say what it is set against; give one")
	}
	values = maps.Clone(values)
	if !slices.ContainsFunc(results.Scales, func(scale results.Scale) bool { return values[string(scale)] != "" }) {
		scale := results.Speedup
		if metric := results.ParseMetric(values["metric"]); metric != "" && metric != results.PrimaryMetric {
			scale = results.Smaller
		}
		values[string(scale)] = "0%"
	}
	n := newFlagDecoder().flagMap(values)
	f := n.fields(ClaimKeys...)
	c := readStatement(n, f, m.catalogue())
	if !f["of"].absent() {
		c.Of = m.declared.variant(f["of"])
	}
	return c, n.d.flagError()
}

// Between resolves a claim on a change. Among cells, each cell of the old side is the baseline of a cell of the
// new side. It returns the cells that the claim needs, with only the rows that the claim is about and both sides
// have.
func (c DeclaredClaim) Between(cells []Cell, now, old string) (needed []Cell, resolved results.Claim, err error) {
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
