package relink

import (
	"fmt"
	"math/bits"
)

// The padding between the blocks of an output section is at most a share of
// their size, plus spare bytes that let small programs move freely too.
const (
	paddingShare = 8
	spareBytes   = 2 * pageSize
)

// planRules holds what the link's options mean for padding.
type planRules struct {
	// ordered says that a profile or a script chose the order of code, which must then stay dense.
	ordered bool
	// folding says that identical sections are folded. They must stay identical.
	folding bool
}

// A plan divides each output section into blocks. It is the same for all layouts.
type plan []plannedOutput

type plannedOutput struct {
	code   bool
	blocks []*block
	// unpaddable holds the sections that must keep their size.
	unpaddable map[*section]bool
}

// A block is a run of pieces that move together.
type block struct {
	pieces []piece
	// name seeds the block's random address.
	name string
	size uint64
	// alignment is the strictest alignment of its pieces, but no more than a cache line.
	alignment uint64
	// The block's address, modulo modulus, is drawn anew for each layout. modulus is 0 for a block of spacers.
	modulus uint64
	// first marks the block that also moves by whole pages.
	first bool
}

func newPlan(s survey, rules planRules) (p plan) {
	relaxLastForeignCode(s.outputs)
	for _, o := range s.outputs {
		planned := plannedOutput{code: o.code, unpaddable: map[*section]bool{nil: true}}
		for _, piece := range o.pieces {
			if section := piece.section; section != nil && !section.zeros {
				planned.unpaddable[section] = rules.folding && s.copies[section.digest] > 1
			}
		}
		planned.divide(o.pieces, rules.ordered)
		p = append(p, planned)
	}
	return p
}

// relaxLastForeignCode lets code from the system's archives move in steps of 16 bytes, whatever its alignment, if it
// follows all other code. The linker then aligns it as it must, and no later function's address depends on that.
func relaxLastForeignCode(outputs []output) {
	var last []*piece
	for _, o := range outputs {
		if !o.code {
			continue
		}
		for i, p := range o.pieces {
			if p.section == nil {
				last = append(last, &o.pieces[i])
			} else if !p.isSpacer() {
				last = nil
			}
		}
	}
	for _, p := range last {
		p.alignment = min(p.alignment, stratumSize)
	}
}

// divide splits pieces into blocks. A block starts wherever padding is allowed and would be small beside the pieces.
func (o *plannedOutput) divide(pieces []piece, ordered bool) {
	total := pieces[len(pieces)-1].end() - pieces[0].address
	allowance := func(size uint64) uint64 { return size/paddingShare + spareBytes*size/total }
	// The first piece has nothing before it to pad.
	current := &block{pieces: pieces[:1:1]}
	o.blocks = []*block{current}
	for i, p := range pieces[1:] {
		before := pieces[i]
		var starts bool
		switch {
		case p.isSpacer(), o.unpaddable[before.section]:
			// A spacer need not move, and no piece can move if the section before it cannot grow.
		case before.isSpacer():
			starts = true
		case o.code && (ordered || sameTemperature(before, p)):
			// Code that a profile has ordered or grouped stays dense.
		default:
			starts = allowance(max(current.size, p.size)) >= lineSize
		}
		if starts {
			current = &block{name: "foreign", alignment: 1}
			if p.section != nil {
				current.name = p.section.identity
			}
			o.blocks = append(o.blocks, current)
		}
		current.pieces = append(current.pieces, p)
		current.size += p.size
		current.alignment = min(max(current.alignment, p.alignment), lineSize)
	}
	uses := map[string]int{}
	for i, b := range o.blocks[1:] {
		b.first = i == 0
		b.modulus = min(max(floorPowerOfTwo(allowance(b.size)), lineSize), pageSize)
		if b.first {
			b.modulus = pageSize
		}
		uses[b.name]++
		b.name = fmt.Sprint(b.name, " ", o.code, uses[b.name])
	}
}

// sameTemperature reports whether a profile put both pieces among the hot code, or both among the cold.
func sameTemperature(a, b piece) bool {
	return a.section != nil && b.section != nil &&
		a.section.temperature() != "" && a.section.temperature() == b.section.temperature()
}

func floorPowerOfTwo(n uint64) uint64 { return 1 << bits.Len64(n) >> 1 }

// padding returns the pads that make a layout.
func (p plan) padding(layout Layout) padding {
	pads := padding{}
	for _, o := range p {
		o.pad(layout, pads)
	}
	return pads
}

// pad follows the linker through an output section, and lengthens the section
// before each piece until that piece lands where the layout wants it.
func (o plannedOutput) pad(layout Layout, pads padding) {
	start := o.blocks[0].pieces[0].address
	// before is the last piece that was placed, and end where it now ends.
	var before piece
	end := start
	// closing is the last section that can be padded, and closingShift how far it has moved.
	var closing *section
	var closingShift uint64
	for _, b := range o.blocks {
		shift := b.drawShift(layout, o.code)
		for i, p := range b.pieces {
			// Shifts are modulo 2^64, and keep each piece's alignment.
			address := p.address + roundUp(end-p.address, p.alignment)
			if b.modulus > 0 && !p.isSpacer() && !o.unpaddable[before.section] {
				modulus := max(lineSize, p.alignment)
				if i == 0 {
					modulus = max(modulus, b.modulus)
				}
				wanted := p.address + roundUp(shift, p.alignment)
				address = end + (wanted-end)%modulus
				if i == 0 && b.first {
					address += roundDown(layout.draw("pages")%maxPages*pageSize, modulus)
				}
				pads[before.section] = address - end
			}
			if !o.unpaddable[p.section] {
				closing = p.section
				closingShift = address - p.address
			}
			before = p
			end = address + p.size
		}
	}
	// The output section grows by whole pages, so that the output sections after it start at known offsets.
	if closing != nil {
		pads[closing] = -closingShift % pageSize
	}
}

// drawShift returns how far the block moves, modulo its modulus.
func (b *block) drawShift(layout Layout, code bool) uint64 {
	if b.modulus == 0 {
		return 0
	}
	origin := roundDown(b.pieces[0].address, b.alignment)
	if code {
		return layout.codeAddress(b.name, b.alignment) - origin
	}
	return roundDown(layout.draw(b.name), b.alignment) - origin
}
