package relink

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"maps"
	"slices"
)

// A survey says where a link without padding put the marked sections.
type survey struct {
	// outputs holds the output sections that contain marked sections, by address.
	outputs []output
	// functions holds the link's functions, by address.
	functions []elf.Symbol
	// copies counts the input sections that have each content.
	copies map[[sha256.Size]byte]int
}

// An output is an output section.
type output struct {
	code bool
	// pieces covers the output section from its first marked section to its last, in order.
	pieces []piece
}

// A piece is a marked section, or what lies between two: code of the system's
// archives, merged constants, or what the linker made itself.
type piece struct {
	// section is nil for a piece between marked sections, which is called foreign.
	section       *section
	address, size uint64
	// The piece can move only by multiples of alignment.
	alignment uint64
}

func (p piece) end() uint64    { return p.address + p.size }
func (p piece) isSpacer() bool { return p.section != nil && p.section.spacer }

func readSurvey(path string, objects []*object) (survey, error) {
	f, err := elf.Open(path)
	if err != nil {
		return survey{}, err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		return survey{}, err
	}
	slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	s := survey{copies: map[[sha256.Size]byte]int{}}
	marked := map[string]*section{}
	for _, o := range objects {
		for _, section := range o.sections {
			marked[section.marker] = section
			s.copies[section.digest]++
		}
	}
	found := map[*elf.Section][]piece{}
	for _, symbol := range symbols {
		if int(symbol.Section) >= len(f.Sections) || symbol.Value == 0 {
			continue
		}
		outputSection := f.Sections[symbol.Section]
		// A script may gather sections into a table of its own, which must have no gaps.
		if !paddable.MatchString(outputSection.Name) {
			continue
		}
		if section := marked[symbol.Name]; section != nil {
			found[outputSection] = append(
				found[outputSection],
				piece{section, symbol.Value, section.size, section.alignment},
			)
		} else if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			s.functions = append(s.functions, symbol)
		}
	}
	byAddress := func(a, b *elf.Section) int { return cmp.Compare(a.Addr, b.Addr) }
	for _, outputSection := range slices.SortedFunc(maps.Keys(found), byAddress) {
		s.outputs = append(s.outputs, output{
			code:   outputSection.Flags&elf.SHF_EXECINSTR != 0,
			pieces: withForeign(found[outputSection], max(outputSection.Addralign, 1)),
		})
	}
	if !slices.ContainsFunc(s.outputs, func(o output) bool { return o.code }) {
		return survey{}, errors.New("the link's symbols do not show where its code went")
	}
	return s, nil
}

// withForeign adds a piece for each gap that alignment does not explain. Such a
// piece may be as strictly aligned as the whole output section.
func withForeign(marked []piece, alignment uint64) []piece {
	pieces := marked[:1:1]
	for _, p := range marked[1:] {
		end := pieces[len(pieces)-1].end()
		if p.address < end {
			// It was folded into the piece before it.
			continue
		}
		if p.address > roundUp(end, p.alignment) {
			pieces = append(pieces, piece{address: end, size: p.address - end, alignment: alignment})
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// codeOrder names the sections of code in their order: marked ones by their
// markers, and the others by their functions.
func (s survey) codeOrder() (symbols []string) {
	functions := s.functions
	for _, o := range s.outputs {
		if !o.code {
			continue
		}
		for _, p := range o.pieces {
			for ; len(functions) > 0 && functions[0].Value < p.end(); functions = functions[1:] {
				if p.section == nil || functions[0].Value < p.address {
					symbols = append(symbols, functions[0].Name)
				}
			}
			if p.section != nil {
				symbols = append(symbols, p.section.marker)
			}
		}
	}
	return symbols
}

// roundUp and roundDown round to a multiple, which must be a power of two.
func roundUp(value, multiple uint64) uint64   { return roundDown(value+multiple-1, multiple) }
func roundDown(value, multiple uint64) uint64 { return value &^ (multiple - 1) }
