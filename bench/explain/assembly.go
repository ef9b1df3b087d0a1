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

	"github.com/optbench/optbench/bench/explain/linediff"
	"github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/results"
)

const (
	// candidates is the number of functions that are searched for one whose code differs.
	candidates = 5
	// A listing has about mostRows rows: the hottest rows, each with so many nearby rows before and after it.
	mostRows, nearby = 40, 4
)

// An instruction is a line of a listing.
type instruction struct {
	results.Instruction
	// shape is the text without the choice of registers and addresses.
	shape string
	// ofCaller says that the instruction belongs to the code into which the function was inlined.
	ofCaller bool
}

// A codeComparison is the result of comparing the machine code of the likeliest functions.
type codeComparison struct {
	// same holds the functions that were found to have the same instructions in both builds.
	same map[string]bool
	// assembly lists the first function whose instructions differ, or is nil.
	assembly *results.Assembly
	// onlyCallerDiffers says that assembly differs only in the code into which its function was inlined.
	onlyCallerDiffers bool
}

// compareCode disassembles the likeliest functions until it finds one whose code differs.
// With an error, it returns what it had found before.
func compareCode(ctx context.Context, b *breakdown) (codeComparison, error) {
	c := codeComparison{same: map[string]bool{}}
	p, total := b.profiles, b.sampling.Total
	for _, f := range b.functions[:min(candidates, len(b.functions))] {
		if max(f.Of/total.Of, f.Vs/total.Vs) < hot {
			continue
		}
		of, err := disassemble(ctx, p, p.of, f.Name)
		if err != nil {
			return c, err
		}
		vs, err := disassemble(ctx, p, p.vs, f.Name)
		if err != nil {
			return c, err
		}
		if of == nil || vs == nil {
			continue
		}
		// The caller's instructions count here, because the setup of an inlined function, such as a loop's bound,
		// may be attributed to the caller.
		if slices.Equal(shapes(of), shapes(vs)) {
			c.same[f.Name] = true
			continue
		}
		ownOf, ownVs := withoutCaller(of), withoutCaller(vs)
		c.onlyCallerDiffers = slices.Equal(shapes(ownOf), shapes(ownVs))
		if !c.onlyCallerDiffers {
			of, vs = ownOf, ownVs
		}
		c.assembly = &results.Assembly{Function: f.Name, Rows: hottest(align(of, vs))}
		break
	}
	return c, nil
}

func withoutCaller(listing []instruction) []instruction {
	return slices.DeleteFunc(slices.Clone(listing), func(in instruction) bool { return in.ofCaller })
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

// disassemble lists the hottest body that holds a source function, whether inlined or not.
// It returns nil if the build has no samples in the function.
func disassemble(ctx context.Context, p *profiles, s *side, name string) ([]instruction, error) {
	byAddress := map[code]float64{}
	byBody := map[body]float64{}
	total := 0.0
	for _, t := range s.traces {
		total += t.time
		owner := t.frames[t.owner]
		if !owner.own || p.owner(t).name != name {
			continue
		}
		if symbol, ok := owner.image.Symbol(owner.address); ok {
			byAddress[owner.code] += t.time
			byBody[body{owner.image, symbol}] += t.time
		}
	}
	if len(byBody) == 0 {
		return nil, nil
	}
	bodies := slices.Collect(maps.Keys(byBody))
	b := slices.MaxFunc(bodies, func(x, y body) int { return cmp.Compare(byBody[x], byBody[y]) })
	lines, err := objdump(ctx, b)
	if err != nil {
		return nil, err
	}
	var listing []instruction
	for _, line := range lines {
		if padding.MatchString(line.Text) {
			continue
		}
		in := instruction{Instruction: line.Instruction, ofCaller: true}
		in.shape = shape(strings.TrimSuffix(line.Text, line.Jump), b.image)
		for _, f := range s.framesAt(code{b.image, line.start}) {
			if p.function(f).name == name {
				in.Line = f.at.Line
				in.ofCaller = false
				break
			}
		}
		// The time under a call is recorded at the call's last byte.
		for address := line.start; address < line.end; address++ {
			in.Share += byAddress[code{b.image, address}] / total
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

// integerRegisters matches x86's registers of 8, 16, 32 and 64 bits. A shape keeps the width, because only the
// register's name shows that a division is a slow one of 64 bits.
var integerRegisters = []*regexp.Regexp{
	regexp.MustCompile(`%([a-d][lh]|[sd]il|[sb]pl|r\d+b)\b`), regexp.MustCompile(`%([a-d]x|[sd]i|[sb]p|r\d+w)\b`),
	regexp.MustCompile(`%(e[a-z]{2}|r\d+d)\b`), regexp.MustCompile(`%r([a-z]{2}|\d+)\b`),
}

// shape removes the addresses from an instruction, and replaces each register with its kind.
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

// align sets two listings side by side, so that equal instructions share a row.
func align(of, vs []instruction) (rows []results.AssemblyRow) {
	for _, h := range linediff.Hunks(shapes(of), shapes(vs)) {
		left, right := of[h.A.Start:h.A.End], vs[h.B.Start:h.B.End]
		for i := range max(len(left), len(right)) {
			var row results.AssemblyRow
			if i < len(left) {
				row.Of = left[i].Instruction
			}
			if i < len(right) {
				row.Vs = right[i].Instruction
			}
			row.Differs = i >= len(left) || i >= len(right) || left[i].shape != right[i].shape
			rows = append(rows, row)
		}
	}
	return rows
}

// hottest keeps the rows with the most samples and their neighbours. An empty row replaces each run of other rows.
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
