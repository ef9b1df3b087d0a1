//go:build linux

package explain

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/results"
)

const (
	// candidates is how many functions are tried for one whose code differs.
	candidates = 5
	// A listing has about mostRows rows: the hottest, with nearby around each.
	mostRows, nearby = 40, 4
)

// An instruction has a shape, which leaves out the choice of registers and addresses.
type instruction struct {
	results.Instruction
	shape string
	// around marks one of the code that the function was inlined into.
	around bool
}

// compareAssembly lists the first function of the table whose code differs.
func (p *pair) compareAssembly(ctx context.Context) error {
	p.sameCode = map[string]bool{}
	for _, f := range p.Functions[:min(candidates, len(p.Functions))] {
		if max(f.Of/p.Sampling.Total.Of, f.Vs/p.Sampling.Total.Vs) < hot {
			continue
		}
		var listings [2][]instruction
		for i, s := range p.sides() {
			var err error
			if listings[i], err = p.disassemble(ctx, s, f.Name); err != nil {
				return err
			}
		}
		if listings[0] == nil || listings[1] == nil {
			continue
		}
		// What sets up an inlined function, such as a loop's bound, may count as its caller's.
		if p.sameCode[f.Name] = slices.Equal(shapes(listings[0]), shapes(listings[1])); p.sameCode[f.Name] {
			continue
		}
		of, vs := withoutAround(listings[0]), withoutAround(listings[1])
		if p.onlyAround = slices.Equal(shapes(of), shapes(vs)); p.onlyAround {
			of, vs = listings[0], listings[1]
		}
		p.Assembly = &results.Assembly{Function: f.Name, Rows: hottest(align(of, vs))}
		return nil
	}
	return nil
}

func withoutAround(listing []instruction) []instruction {
	return slices.DeleteFunc(slices.Clone(listing), func(in instruction) bool { return in.around })
}

func shapes(listing []instruction) (list []string) {
	for _, in := range listing {
		list = append(list, in.shape)
	}
	return list
}

// A body is a function of the machine code.
type body struct {
	image *image
	profile.CodeSymbol
}

// disassemble gives the hottest body that a source function is, or was inlined into.
func (p *pair) disassemble(ctx context.Context, s *side, name string) ([]instruction, error) {
	times, bodies, total := map[code]float64{}, map[body]float64{}, 0.0
	for _, t := range s.traces {
		if total += t.time; !t.frames[t.owner].own || p.owner(t).name != name {
			continue
		}
		c := t.frames[t.owner].code
		if symbol, ok := c.image.Symbol(c.address); ok {
			times[c] += t.time
			bodies[body{c.image, symbol}] += t.time
		}
	}
	if len(bodies) == 0 {
		return nil, nil
	}
	b := slices.MaxFunc(
		slices.Collect(maps.Keys(bodies)),
		func(x, y body) int { return cmp.Compare(bodies[x], bodies[y]) },
	)
	lines, err := objdump(ctx, b)
	if err != nil {
		return nil, err
	}
	var listing []instruction
	for _, line := range lines {
		frames := s.framesAt(code{b.image, line.start})
		mine := slices.IndexFunc(frames, func(f *frame) bool { return p.names.of(f).name == name })
		if padding.MatchString(line.Text) {
			continue
		}
		in := instruction{line.Instruction, shape(strings.TrimSuffix(line.Text, line.Jump), b.image), mine < 0}
		if mine >= 0 {
			in.Line = frames[mine].at.Line
		}
		// The time of a call is at its last byte.
		for address := line.start; address < line.end; address++ {
			in.Share += times[code{b.image, address}] / total
		}
		listing = append(listing, in)
	}
	return listing, nil
}

var (
	padding  = regexp.MustCompile(`^((data16|cs) )*(nop|xchg %ax,%ax|int3)`)
	register = regexp.MustCompile(`%([xyz]?mm|k)\d+|\b([xwvqdsz])\d+\b`)
	location = regexp.MustCompile(`-?0x[0-9a-f]+\(%(rip|[re][sb]p)\)|\.[+-]\d+`)
	constant = regexp.MustCompile(`0x[0-9a-f]+`)
)

// integerRegisters are x86's, by width. Only the name says that a division is of 64 bits.
var integerRegisters = []*regexp.Regexp{
	regexp.MustCompile(`%([a-d][lh]|[sd]il|[sb]pl|r\d+b)\b`), regexp.MustCompile(`%([a-d]x|[sd]i|[sb]p|r\d+w)\b`),
	regexp.MustCompile(`%(e[a-z]{2}|r\d+d)\b`), regexp.MustCompile(`%r([a-z]{2}|\d+)\b`),
}

func shape(text string, im *image) string {
	text = constant.ReplaceAllStringFunc(text, func(digits string) string {
		if number, err := strconv.ParseUint(digits, 0, 64); err == nil && im.IsAddress(number) {
			return "0x0"
		}
		return digits
	})
	text = register.ReplaceAllString(location.ReplaceAllString(text, ""), "%$1$2")
	for i, registers := range integerRegisters {
		text = registers.ReplaceAllString(text, "%"+strconv.Itoa(8<<i))
	}
	return text
}

func align(of, vs []instruction) (rows []results.AssemblyRow) {
	for _, h := range hunks(shapes(of), shapes(vs)) {
		for i, j := h.a.start, h.b.start; i < h.a.end || j < h.b.end; i, j = i+1, j+1 {
			row := results.AssemblyRow{Differs: true}
			if i < h.a.end {
				row.Of = of[i].Instruction
			}
			if j < h.b.end {
				row.Vs, row.Differs = vs[j].Instruction, i >= h.a.end || of[i].shape != vs[j].shape
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// hottest keeps the rows around those with the most samples.
func hottest(rows []results.AssemblyRow) (kept []results.AssemblyRow) {
	heat := func(i int) float64 { return max(rows[i].Of.Share, rows[i].Vs.Share) }
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(heat(b), heat(a)) })
	shown := map[int]bool{}
	for _, i := range order {
		if len(shown) >= mostRows || heat(i) < hot*heat(order[0]) {
			break
		}
		for j := max(0, i-nearby); j <= min(len(rows)-1, i+nearby); j++ {
			shown[j] = true
		}
	}
	for i, row := range rows {
		if shown[i] {
			kept = append(kept, row)
		} else if i == 0 || shown[i-1] {
			kept = append(kept, results.AssemblyRow{})
		}
	}
	return kept
}
