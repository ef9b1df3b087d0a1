package inspect

import "errors"

// A bitstream reads the container of LLVM's bitcode, as its "Bitcode File
// Format" describes it. After an error, it reads zeros.
type bitstream struct {
	data []byte
	// at counts bits.
	at  uint64
	err error
	// enters chooses the blocks whose records go to visit.
	enters func(block uint64) bool
	visit  func(block uint64, r bitRecord)
	// budget counts down the operands that may still be read. Without it, damaged input could loop for ever,
	// because a literal operand takes no bits.
	budget int
}

// A bitRecord is one record of a block. Its operands are valid only until the next record is read.
type bitRecord struct {
	code     uint64
	operands []uint64
	blob     []byte
}

// An operand is a part of an abbreviation.
type operand struct{ encoding, value uint64 }

// The encodings of operands.
const (
	literal = iota
	fixed
	variable
	array
	char6
	blob
)

// The widths, in bits, of the format's own fields.
const (
	wordWidth = 32
	// topLevelWidth is the width of an entry's kind outside any block.
	topLevelWidth = 2
	blockIDWidth  = 8
	newWidthWidth = 4
	// operandWidth is the width of a length, and of each part of a record that has no abbreviation.
	operandWidth = 6
	char6Width   = 6
)

var errBitstream = errors.New("its bitcode makes no sense")

func (b *bitstream) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bitstream) left() uint64 { return 8*uint64(len(b.data)) - b.at }

// fixed reads a number of so many bits, lowest first.
func (b *bitstream) fixed(width uint64) (value uint64) {
	if width > 64 || width > b.left() {
		b.fail(errEnd)
	}
	if b.err != nil {
		return 0
	}
	for i := range width {
		bit := b.data[b.at/8] >> (b.at % 8) & 1
		value |= uint64(bit) << i
		b.at++
	}
	return value
}

// variable reads a number in chunks of so many bits. The highest bit of a chunk says that another follows.
func (b *bitstream) variable(width uint64) (value uint64) {
	if width == 0 {
		return 0
	}
	more := uint64(1) << (width - 1)
	for shift := uint64(0); b.err == nil; shift += width - 1 {
		chunk := b.fixed(width)
		value |= (chunk &^ more) << shift
		if chunk&more == 0 {
			break
		}
	}
	return value
}

// align skips to the start of the next word, unless it is at one.
func (b *bitstream) align() { b.fixed(-b.at % wordWidth) }

// bytes reads n bytes, with the padding to a whole word before and after them.
func (b *bitstream) bytes(n uint64) []byte {
	b.align()
	if n > b.left()/8 {
		b.fail(errEnd)
	}
	if b.err != nil {
		return nil
	}
	data := b.data[b.at/8:][:n]
	b.at += 8 * n
	b.align()
	return data
}

// readFile visits the records of all chosen blocks.
func (b *bitstream) readFile() error {
	b.block(0, topLevelWidth, 0)
	return b.err
}

// block reads the contents of a block, in which an entry's kind has so many bits. The file is the block at depth 0.
func (b *bitstream) block(id, width uint64, depth int) {
	// These are the kinds of entry. The kinds from firstAbbreviation on are records that use an abbreviation.
	const end, enter, define, unabbreviated, firstAbbreviation = 0, 1, 2, 3, 4
	var abbreviations [][]operand
	var r bitRecord
	// A file may end with padding, which is too short to be a block.
	for b.err == nil && (depth > 0 || b.left() >= 2*wordWidth) {
		kind := b.fixed(width)
		switch {
		case kind == end:
			b.align()
			return
		case kind == enter:
			b.innerBlock(depth + 1)
		case kind == define:
			abbreviations = append(abbreviations, b.abbreviation())
		case kind == unabbreviated:
			b.record(id, &r, []operand{{variable, operandWidth}, {array, 0}, {variable, operandWidth}})
		case kind-firstAbbreviation < uint64(len(abbreviations)):
			b.record(id, &r, abbreviations[kind-firstAbbreviation])
		default:
			b.fail(errBitstream)
		}
	}
}

// innerBlock reads a block's header, and then either reads the block or skips it.
func (b *bitstream) innerBlock(depth int) {
	// Deeper blocks describe the bodies of functions.
	const deepest = 2
	id := b.variable(blockIDWidth)
	width := b.variable(newWidthWidth)
	b.align()
	words := b.fixed(wordWidth)
	if depth <= deepest && b.enters(id) {
		b.block(id, width, depth)
	} else {
		b.bytes(words * wordWidth / 8)
	}
}

func (b *bitstream) abbreviation() (operands []operand) {
	const countWidth, literalWidth, encodingWidth, valueWidth = 5, 8, 3, 5
	for n := b.variable(countWidth); n > 0 && b.spend(); n-- {
		if b.fixed(1) == 1 {
			operands = append(operands, operand{literal, b.variable(literalWidth)})
			continue
		}
		o := operand{encoding: b.fixed(encodingWidth)}
		if o.encoding == fixed || o.encoding == variable {
			o.value = b.variable(valueWidth)
		}
		operands = append(operands, o)
	}
	return operands
}

// spend takes one operand from the budget, and reports whether reading can go on.
func (b *bitstream) spend() bool {
	b.budget--
	if b.budget < 0 {
		b.fail(errBitstream)
	}
	return b.err == nil
}

// record reads a record and visits it. It reuses the memory of r.
func (b *bitstream) record(block uint64, r *bitRecord, abbreviation []operand) {
	// No record that is of use is longer than this, so further values are dropped.
	const mostValues = 1 << 16
	values := r.operands[:0]
	r.blob = nil
	for i := 0; i < len(abbreviation) && b.spend(); i++ {
		o := abbreviation[i]
		switch {
		case o.encoding == blob:
			r.blob = b.bytes(b.variable(operandWidth))
		case o.encoding == array && i+1 < len(abbreviation):
			// The next operand describes the elements.
			i++
			for n := b.variable(operandWidth); n > 0 && b.spend(); n-- {
				value := b.scalar(abbreviation[i])
				if len(values) < mostValues {
					values = append(values, value)
				}
			}
		default:
			values = append(values, b.scalar(o))
		}
	}
	r.operands = values
	if len(values) == 0 {
		b.fail(errBitstream)
	}
	if b.err == nil {
		b.visit(block, bitRecord{values[0], values[1:], r.blob})
	}
}

func (b *bitstream) scalar(o operand) uint64 {
	switch o.encoding {
	case literal:
		return o.value
	case fixed:
		return b.fixed(o.value)
	case variable:
		return b.variable(o.value)
	case char6:
		const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
		return uint64(alphabet[b.fixed(char6Width)])
	}
	b.fail(errBitstream)
	return 0
}

// text reads the operands as characters.
func (r bitRecord) text() string {
	text := make([]byte, len(r.operands))
	for i, c := range r.operands {
		text[i] = byte(c)
	}
	return string(text)
}
