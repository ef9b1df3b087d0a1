package profile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	cfi "github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/leb128"
)

// A Thread is the state from which callers are found: the instruction, stack
// and frame pointers, any link register, and a copy of the stack.
type Thread struct {
	PC, SP, FP, LR uint64
	// Stack is the memory from Base up.
	Stack []byte
	Base  uint64
}

// An architecture holds the DWARF numbers of a thread's registers, and the size of a word.
type architecture struct {
	sp, fp uint64
	word   int
	// linked says that a call leaves its return address in a register.
	linked bool
}

var architectures = map[elf.Machine]architecture{
	elf.EM_X86_64:  {sp: 7, fp: 6, word: 8},
	elf.EM_386:     {sp: 4, fp: 5, word: 4},
	elf.EM_AARCH64: {sp: 31, fp: 29, word: 8, linked: true},
}

// An unwinder follows the tables that exceptions use, so it needs no frame
// pointers, which would change the code.
type unwinder struct {
	architecture
	entries cfi.FrameDescriptionEntries
	rules   map[uint64]*cfi.FrameContext
}

func newUnwinder(f *elf.File) (u unwinder) {
	u = unwinder{architecture: architectures[f.Machine], rules: map[uint64]*cfi.FrameContext{}}
	// The parser panics on some damaged tables. Then stacks cannot be unwound, but the rest of the file is usable.
	defer func() { _ = recover() }()
	// BOLT leaves the table of the code that it did not move under another name.
	for _, name := range []string{".eh_frame", ".bolt.org.eh_frame"} {
		if s := f.Section(name); s != nil && u.word > 0 {
			data, _ := s.Data()
			entries, _ := cfi.Parse(data, f.ByteOrder, 0, u.word, s.Addr)
			u.entries = u.entries.Append(entries)
		}
	}
	// Go has no exceptions, and keeps the same table among its debug information.
	if s := f.Section(".debug_frame"); s != nil && u.word > 0 && isGo(f) {
		data, _ := s.Data()
		entries, _ := cfi.Parse(data, f.ByteOrder, 0, u.word, 0)
		u.entries = u.entries.Append(entries)
	}
	return u
}

func (u *unwinder) rulesAt(address uint64) (rules *cfi.FrameContext) {
	rules, known := u.rules[address]
	if known {
		return rules
	}
	defer func() {
		// As in newUnwinder, a damaged table may cause a panic.
		_ = recover()
		u.rules[address] = rules
	}()
	if entry, err := u.entries.FDEForPC(address); err == nil {
		rules, _ = entry.EstablishFrame(address)
	}
	return rules
}

// A Step is the outcome of looking for a caller.
type Step int

// The outcomes.
const (
	// Returned says that the thread is now in the caller.
	Returned Step = iota
	// Outermost says that there is no caller.
	Outermost
	// Lost says that the tables do not cover the code, or that the copy of the stack is too short.
	Lost
)

// Return takes a thread to the caller of the code at an address of the binary.
func (b *Binary) Return(t *Thread, address uint64) Step {
	if b.IsStub(address) && b.word > 0 {
		// A stub has no frame, except for a moment during lazy binding.
		if b.linked {
			t.PC = t.LR
			return Returned
		}
		var ok bool
		t.PC, ok = b.load(t, t.SP)
		t.SP += uint64(b.word)
		return returnedIf(ok)
	}
	rules := b.rulesAt(address)
	if rules == nil {
		return Lost
	}
	back, saved := rules.Regs[rules.RetAddrReg]
	if saved && back.Rule == cfi.RuleUndefined {
		return Outermost
	}
	cfa, okCFA := b.frameAddress(t, rules.CFA)
	pc, okPC := b.restore(t, back, cfa, t.LR)
	// A frame pointer that was popped already lies below the copy.
	if fp, ok := b.restore(t, rules.Regs[b.fp], cfa, t.FP); ok {
		t.FP = fp
	}
	// The stack grows down, so a caller's frame never lies below its callee's.
	plausible := pc != 0 && cfa >= t.SP
	t.PC = pc
	t.SP = cfa
	t.LR = 0
	return returnedIf(okCFA && okPC && plausible)
}

// frameAddress returns the canonical frame address, which is the caller's stack pointer.
func (a architecture) frameAddress(t *Thread, rule cfi.DWRule) (uint64, bool) {
	if rule.Rule == cfi.RuleExpression {
		return a.evaluate(t, rule.Expression)
	}
	base, ok := a.register(t, rule.Reg)
	return base + uint64(rule.Offset), ok
}

func returnedIf(ok bool) Step {
	if ok {
		return Returned
	}
	return Lost
}

func (a architecture) register(t *Thread, number uint64) (uint64, bool) {
	if number == a.sp {
		return t.SP, true
	}
	return t.FP, number == a.fp
}

func (a architecture) load(t *Thread, address uint64) (uint64, bool) {
	offset := address - t.Base
	if offset >= uint64(len(t.Stack)) || len(t.Stack[offset:]) < a.word {
		return 0, false
	}
	if a.word == 4 {
		return uint64(binary.NativeEndian.Uint32(t.Stack[offset:])), true
	}
	return binary.NativeEndian.Uint64(t.Stack[offset:]), true
}

// restore returns the caller's value of a register that now holds current.
func (a architecture) restore(t *Thread, rule cfi.DWRule, cfa, current uint64) (uint64, bool) {
	switch rule.Rule {
	case cfi.RuleUndefined, cfi.RuleSameVal:
		return current, true
	case cfi.RuleOffset:
		return a.load(t, cfa+uint64(rule.Offset))
	case cfi.RuleExpression:
		address, ok := a.evaluate(t, rule.Expression)
		if !ok {
			return 0, false
		}
		return a.load(t, address)
	default:
		return 0, false
	}
}

// evaluate computes a DWARF expression. It knows only the form that realigned stacks and signal handlers use:
// a register plus an offset, optionally followed by a load from that address.
func (a architecture) evaluate(t *Thread, expression []byte) (uint64, bool) {
	const opDeref, opBreg0 = 0x06, 0x70
	if len(expression) < 2 {
		return 0, false
	}
	base, ok := a.register(t, uint64(expression[0]-opBreg0))
	if !ok {
		return 0, false
	}
	rest := bytes.NewBuffer(expression[1:])
	offset, _ := leb128.DecodeSigned(rest)
	if bytes.Equal(rest.Bytes(), []byte{opDeref}) {
		return a.load(t, base+uint64(offset))
	}
	return base + uint64(offset), rest.Len() == 0
}
