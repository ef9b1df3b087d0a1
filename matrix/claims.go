package matrix

import (
	"math"
	"strings"
)

// A Scale is the sense in which a claim's percentage is meant.
type Scale string

// For 30%, these are a time ratio of 1/1.30, one of 0.70, and a size ratio of 0.70.
const (
	Speedup  Scale = "speedup"
	LessTime Scale = "less-time"
	Smaller  Scale = "smaller"
)

// A Claim says that one variant beats another by so much.
type Claim struct {
	Says   string
	Of, Vs Variant
	Scale  Scale
	// Least and Most bound the gain. Most is infinite unless it is a range.
	Least, Most float64
	// Workload and Compiler narrow the claim, unless nil.
	Workload *Workload
	Compiler *Compiler
}

func (l *loader) readClaim(n node) Claim {
	f := n.fields("says", "of", "vs", string(Speedup), string(LessTime), string(Smaller), "workload", "compiler")
	c := Claim{Says: f["says"].text(), Most: math.Inf(1)}
	if f["of"].absent() {
		n.errorf("a claim needs \"of\": the flag set that it speaks of")
		return c
	}
	c.Of, c.Vs = l.variant(f["of"]), l.baseline
	if !f["vs"].absent() {
		c.Vs = l.variant(f["vs"])
	}
	if w := f["workload"]; !w.absent() {
		c.Workload = lookUp(w, "workload", w.text(), l.workloads)
	}
	if compiler := f["compiler"]; !compiler.absent() {
		c.Compiler = lookUp(compiler, "compiler", compiler.text(), l.compilers)
	}
	scales := 0
	for _, scale := range []Scale{Speedup, LessTime, Smaller} {
		if gain := f[string(scale)]; !gain.absent() {
			c.Scale, scales = scale, scales+1
			c.readGain(gain)
		}
	}
	if scales != 1 {
		n.errorf("a claim needs exactly one of speedup, less-time and smaller")
	}
	return c
}

func (c *Claim) readGain(n node) {
	limit := 1.0
	if c.Scale == Speedup {
		limit = math.Inf(1)
	}
	least, most, isRange := strings.Cut(n.text(), "..")
	var err error
	if c.Least, err = parseFraction(strings.TrimSpace(least), 0, limit); n.check(err) && isRange {
		c.Most, err = parseFraction(strings.TrimSpace(most), c.Least, limit)
		n.check(err)
	}
}
