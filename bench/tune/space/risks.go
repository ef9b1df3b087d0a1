//go:build linux

package space

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/suggest"
)

// A Risk is a kind of flag that changes more than speed and size.
type Risk string

// The risks.
const (
	// Native narrows the CPUs that the program runs on.
	Native Risk = "native"
	// FastMath changes floating-point results.
	FastMath Risk = "fast-math"
	// ABI changes how the program links, loads and is called.
	ABI Risk = "abi"
	// Language lets the compiler assume more than the language does.
	Language Risk = "language"
	// Hardening takes defences away.
	Hardening Risk = "hardening"
)

// Risks lists them all.
var Risks = []Risk{Native, FastMath, ABI, Language, Hardening}

// ParseRisks reads their names.
func ParseRisks(names []string) (risks []Risk, err error) {
	var known []string
	for _, r := range Risks {
		known = append(known, string(r))
	}
	for _, name := range names {
		name = strings.TrimSpace(name)
		if !slices.Contains(known, name) {
			return nil, errors.New(suggest.Unknown("risk", name, known))
		}
		risks = append(risks, Risk(name))
	}
	return risks, nil
}

// A riskyMove is open to one family of compilers, or to both if that is empty.
type riskyMove struct {
	risk  Risk
	only  toolchain.Family
	flags string
}

var riskyMoves = []riskyMove{
	{FastMath, "", "-ffast-math"},
	{FastMath, "", "-fno-math-errno"},
	{FastMath, "", "-fno-trapping-math"},
	{ABI, "", "-fno-plt"},
	{ABI, "", "-fno-semantic-interposition"},
	{ABI, "", "-fomit-frame-pointer"},
	{ABI, "", "+static"},
	{ABI, "", "+hidden"},
	{Language, "", "-ffinite-loops"},
	{Language, "", "-fmerge-all-constants"},
	{Language, toolchain.GCC, "-fallow-store-data-races"},
	{Hardening, "", "-fno-stack-protector"},
	{Hardening, "", "-fno-stack-clash-protection"},
	{Hardening, "", "-fcf-protection=none"},
	{Hardening, "", "-U_FORTIFY_SOURCE"},
}

// strictMath returns the flag that keeps icx from reordering floating-point arithmetic. It returns
// nil if the baseline reorders it too, or if the user has chosen or allowed a floating-point mode.
func (s *Space) strictMath(b Build) []string {
	t := s.toolchain(b.Compiler)
	// At -O0, icx reorders nothing.
	isLikeBaseline := b.Compiler == s.baseline.Compiler && (s.baseline.Level != "-O0" || b.Level == "-O0")
	isDecided := driver.HasPrefix(slices.Concat(t.Flags, s.kept), "-fp-model", "-ffp-model", "-ffast-math")
	if !t.Intel || isLikeBaseline || isDecided || slices.Contains(s.Allowed, FastMath) {
		return nil
	}
	return []string{toolchain.StrictMath}
}

func (s *Space) riskyMoves(t *toolchain.Toolchain) (moves []Move) {
	allows := func(r Risk) bool { return slices.Contains(s.Allowed, r) }
	if search := language.Of(t).Search; search != nil {
		var allowed []string
		if allows(Native) && len(t.Exec) == 0 {
			allowed = append(allowed, search.Native...)
		}
		if allows(ABI) {
			allowed = append(allowed, search.ABI...)
		}
		if allows(Hardening) {
			allowed = append(allowed, search.Hardening...)
		}
		for _, flags := range allowed {
			moves = append(moves, unknownMove(strings.Fields(flags)...))
		}
		return moves
	}
	for _, m := range riskyMoves {
		isStage := strings.HasPrefix(m.flags, "+")
		if allows(m.risk) && (m.only == "" || m.only == t.Family) && (!isStage || !s.NoStages) {
			moves = append(moves, unknownMove(m.flags))
		}
	}
	// Under an emulator, this host's CPU is not the program's.
	if allows(Native) && len(t.Exec) == 0 {
		words := []string{"-march=native"}
		if runtime.GOARCH == "arm64" {
			words = []string{"-mcpu=native"}
		} else if !allows(FastMath) {
			// The new instructions would fuse multiplications with additions, which rounds otherwise.
			words = append(words, "-ffp-contract=off")
		}
		moves = append(moves, unknownMove(words...))
	}
	return moves
}
