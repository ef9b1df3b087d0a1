package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Offsets is how many places, 16 bytes apart, code can have in a cache line.
// Layout n has offset n mod Offsets, and is otherwise drawn at random, so
// layouts are a stratified sample of the ways to link a program.
const Offsets = 4

// fewestUnits is the fewest layouts that yield an interval.
const fewestUnits = Offsets

// A layoutSample holds the rounds of each layout that has any, in order of number.
type layoutSample [][]Round

func byLayout(rounds []Round) layoutSample {
	last := 0
	for _, r := range rounds {
		last = max(last, r.Layout)
	}
	counts := make([]int, last+1)
	for _, r := range rounds {
		counts[r.Layout]++
	}
	// The layouts share one array.
	sample, free := make(layoutSample, last+1), make([]Round, len(rounds))
	for layout, count := range counts {
		sample[layout], free = free[:0:count], free[count:]
	}
	for _, r := range rounds {
		sample[r.Layout] = append(sample[r.Layout], r)
	}
	return slices.DeleteFunc(sample, func(own []Round) bool { return len(own) == 0 })
}

func (s layoutSample) offset(i int) int { return s[i][0].Layout % Offsets }

// byOffset divides a value of each layout into the strata.
func (s layoutSample) byOffset(values []float64) [][]float64 {
	strata := make([][]float64, Offsets)
	for offset := range strata {
		strata[offset] = make([]float64, 0, len(values)/Offsets+1)
	}
	for i, x := range values {
		strata[s.offset(i)] = append(strata[s.offset(i)], x)
	}
	return strata
}

// fewestPerOffset is the number of layouts in the smallest stratum.
func (s layoutSample) fewestPerOffset() int {
	var counts [Offsets]int
	for i := range s {
		counts[s.offset(i)]++
	}
	return slices.Min(counts[:])
}

func (s layoutSample) stratifiedMean(values []float64) mean {
	return stratifiedMean(s.byOffset(values))
}

// logRatios returns the rounds of each layout as logarithms of their ratios.
func (s layoutSample) logRatios() [][]float64 {
	logs := make([][]float64, len(s))
	for i, rounds := range s {
		logs[i] = make([]float64, 0, len(rounds))
		for _, r := range undisturbed(rounds) {
			logs[i] = append(logs[i], r.logRatio())
		}
	}
	return logs
}

func mediansOf(groups [][]float64) []float64 {
	medians := make([]float64, len(groups))
	for i, group := range groups {
		medians[i] = MedianOf(group)
	}
	return medians
}

// oftenRepeated reports whether more than a fifth of the layouts stood out and ran
// again. They are then not outliers, but a part of the noise. Correcting only those layouts
// would pull each offset towards its first median, and make the interval too narrow.
func (s layoutSample) oftenRepeated() bool {
	repeated := 0
	for _, rounds := range s {
		if slices.ContainsFunc(rounds, func(r Round) bool { return r.Repeat }) {
			repeated++
		}
	}
	return 5*repeated > len(s)
}

// plannedOnly leaves out the repeats, except where a layout has nothing else.
func (s layoutSample) plannedOnly() layoutSample {
	planned := slices.Clone(s)
	for i, rounds := range s {
		if own := slices.DeleteFunc(slices.Clone(rounds), func(r Round) bool { return r.Repeat }); len(own) > 0 {
			planned[i] = own
		}
	}
	return planned
}

// CompareOverLayouts judges rounds that were spread over link layouts. Each
// layout returns one estimate, the median of its rounds, and the interval is over
// those, since more rounds of one layout only repeat its effect.
//
// The effects of the offsets cancel in a mean over all four, and in no median,
// so the estimate is the stratified mean. Its variance can be trusted once each
// offset has as many layouts as an interval needs rounds. Until then, the
// layouts count as a plain sample, which suffices for a large change.
func (p Plan) CompareOverLayouts(rounds []Round) Comparison {
	if len(rounds) < p.MinRounds() || hasZero(rounds) {
		return p.Compare(rounds)
	}
	sample := byLayout(rounds)
	logs := sample.logRatios()
	medians := mediansOf(logs)
	estimates := medians
	if sample.oftenRepeated() {
		estimates = mediansOf(sample.plannedOnly().logRatios())
	}

	var c Comparison
	variance, freedom := stat.Variance(estimates, nil), float64(len(medians)-1)
	if sample.fewestPerOffset() >= p.MinRounds() {
		m := sample.stratifiedMean(estimates)
		c = p.bound(m, len(rounds))
		c.Outliers = sample.outliers(logs, medians, p.Margin)
		variance, freedom = m.error*m.error*float64(len(medians)), m.freedom
	} else {
		c = p.bound(newShift(estimates, fewestUnits), len(rounds))
	}
	c.Totals = p.totalsByLayout(rounds, sample)
	c.Layouts = len(sample)
	c.LayoutBound = dwarfsNoise(variance, freedom, logs)
	return p.Judge(c)
}

// totalsByLayout takes each layout of the rounds' sample as a unit of repetition.
func (p Plan) totalsByLayout(rounds []Round, sample layoutSample) Totals {
	counted := withoutRepeats(undisturbed(rounds))
	if len(counted) < len(rounds) {
		sample = byLayout(counted)
	}
	if sample.fewestPerOffset() >= p.MinRounds() {
		return p.totals(counted, sample, len(rounds), sample.stratifiedMean)
	}
	return p.totals(counted, sample, len(rounds), newMean)
}

// withoutRepeats folds each repeat into the round that it checked, or a layout that
// stands out would count several times. Each side keeps its slowest execution, so
// that none that was seen is lost.
func withoutRepeats(rounds []Round) []Round {
	if !slices.ContainsFunc(rounds, func(r Round) bool { return r.Repeat }) {
		return rounds
	}
	kept := make([]Round, 0, len(rounds))
	latest := map[int]int{}
	for _, r := range rounds {
		if i, ok := latest[r.Layout]; ok && r.Repeat {
			kept[i].Variant, kept[i].Baseline = max(kept[i].Variant, r.Variant), max(kept[i].Baseline, r.Baseline)
			continue
		}
		latest[r.Layout] = len(kept)
		kept = append(kept, r)
	}
	return kept
}

// dwarfsNoise reports whether the variance of the layouts' estimates is clearly
// several times what the noise of their rounds explains, by an F test. Only
// layouts that ran more than once show that noise.
func dwarfsNoise(variance, freedom float64, logs [][]float64) bool {
	const several, significance = 4, 0.001
	var squares, noiseFreedom, share float64
	for _, own := range logs {
		n := float64(len(own))
		share += 1 / n / float64(len(logs))
		if n > 1 {
			squares += (n - 1) * stat.Variance(own, nil)
			noiseFreedom += n - 1
		}
	}
	if noiseFreedom < fewestUnits || !(variance > 0) {
		return false
	}
	// A median varies this much more than a mean does.
	ratio := variance / (math.Pi / 2 * share * squares / noiseFreedom)
	return math.IsInf(ratio, 1) ||
		ratio > several && distuv.F{D1: freedom, D2: noiseFreedom}.Survival(ratio) < significance
}

// outliers lists the layouts that lie far from the others of their offset, and
// have not yet shown whether they do so every time: by two rounds that agree,
// or by three.
func (s layoutSample) outliers(logs [][]float64, medians []float64, margin float64) (numbers []int) {
	// This many median absolute deviations are about 3.5 standard deviations.
	const deviations = 5
	var centers [Offsets]float64
	for offset, stratum := range s.byOffset(medians) {
		centers[offset] = MedianOf(stratum)
	}
	distances := make([]float64, len(medians))
	for i, x := range medians {
		distances[i] = math.Abs(x - centers[s.offset(i)])
	}
	far := max(deviations*MedianOf(distances), margin)
	for i, own := range logs {
		settled := len(s[i]) > 2 || len(own) == 2 && math.Abs(own[0]-own[1]) <= far
		if distances[i] > far && !settled {
			numbers = append(numbers, s[i][0].Layout)
		}
	}
	return numbers
}
