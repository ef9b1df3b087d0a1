package relink

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

const (
	lineSize = 64
	pageSize = 4096
	// stratumSize is how far code moves within its cache line from one layout to the next.
	stratumSize = 16
	// maxPages bounds the whole pages before the first code or data.
	maxPages = 8
)

// A Layout names one choice of addresses. Links that have sections of the same
// names give them much the same addresses under the same Layout.
type Layout struct {
	Seed uint64
	// Number counts from 0. Any four consecutive layouts give a function each
	// of the four offsets in a cache line that are 16 bytes apart.
	Number int
}

// draw returns random bits that depend only on the layout and a name.
func (l Layout) draw(name string) uint64 {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", l.Seed, l.Number, name))
	return binary.LittleEndian.Uint64(digest[:])
}

// Draw returns random bits that depend only on the layout, for a linker that places the code itself.
func (l Layout) Draw() uint64 { return l.draw("linker") }

func (l Layout) stratum() uint64 { return uint64(l.Number) * stratumSize % lineSize }

// codeAddress draws the low bits of the address of some code. The offset in its
// cache line is a constant of the seed and the name, plus the stratum, plus
// fewer than 16 random bytes if the alignment allows any.
func (l Layout) codeAddress(name string, alignment uint64) uint64 {
	bits := l.draw(name)
	constant := Layout{Seed: l.Seed, Number: -1}.draw(name) % lineSize
	constant = roundDown(constant, max(alignment, stratumSize))
	jitter := roundDown(bits%stratumSize, alignment)
	return roundDown(bits, lineSize) + constant + l.stratum() + jitter
}

// Shift returns the bytes of padding that move a program's code as a whole, for
// when its sections cannot be padded one by one. It is a positive multiple of 16.
func (l Layout) Shift() uint64 {
	return lineSize + roundDown(l.draw("all code")%(maxPages*pageSize), lineSize) + l.stratum()
}
