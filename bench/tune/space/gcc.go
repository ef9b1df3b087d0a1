//go:build linux

package space

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

var (
	// changesMeaning matches the options that gcc lists as optimisations, and that change what a program means.
	changesMeaning = anyOf(
		// Floating point.
		`math|^-fcx-|^-ffp-|float|precision|signed-zeros|signaling|variable-expansion`,
		// The ABI, and unwinding.
		`^-fshort-|pack-struct|struct-return|^-fplt|interposition|frame-pointer`,
		`unwind|exception|live-patching|patchable`,
		// The language's rules, and behaviour that programs rely on.
		`aliasing|^-fstrict|wrapv|trapv|data-races|finite-loops|null-pointer|lifetime-dse|aggressive-loop|commons`,
		`stack-reuse|toplevel-reorder|icf|threadsafe|rtti|nothrow|isolate-erroneous|allocation-dce|sibling-calls`,
		// Hardening.
		`harden|^-fstack-|auto-var-init|zero-call`,
		// What is no optimisation, needs a library, or belongs to a stage.
		`profil|branch-probabilities|^-fvpt|var-tracking|opt-info|optimization-record|graphite|loop-nest|paralleliz`,
		`gc-roots|inline-atomics|^-finline$|^-freorder-functions|dangerous|delayed-branch|section-anchors|grow-size`,
		// Schedulers for other processors, which are little tested.
		`sel-sched|selective-sched|modulo-sched|stalled-insns`,
	)
	// pass matches what is safe to turn on, although -O3 does not. A later gcc's unknown options stay off.
	pass = regexp.MustCompile(
		`^-f(tree-|ipa-|ira-|loop-|sched|gcse|split-|unroll-|peel-|` +
			`tracer|web|rename-|live-range|limit-function|conserve)`,
	)
	// choice matches the options whose words are all safe.
	choice = regexp.MustCompile(`^-f(ira-algorithm|ira-region|reorder-blocks-algorithm|vect-cost-model)=`)
	// parameter matches the parameters that tune an optimisation, rather than only limit compile time.
	parameter = regexp.MustCompile(`^--param=(` +
		`max-inline-insns-(auto|single|recursive-auto)|inline-(unit-growth|min-speedup)|early-inlining-insns|` +
		`large-function-(growth|insns)|ipa-cp-(eval-threshold|unit-growth)|` +
		`max-(unroll-times|unrolled-insns|average-unrolled-insns|peel-times|peeled-insns|unswitch-insns)|` +
		`max-completely-peel(-times|ed-insns)|max-rtl-if-conversion-[\w-]+|predictable-branch-outcome|` +
		`max-(jump-thread-duplication-stmts|fsm-thread-path-insns|goto-duplication-insns|grow-copy-bb-insns)|` +
		`max-loop-header-insns|min-crossjump-insns|align-threshold|avg-loop-niter|lim-expensive|` +
		`ira-loop-reserved-regs|iv-consider-all-candidates-bound|sink-frequency-threshold|` +
		`tracer-(max-code-growth|min-branch-ratio)|hot-bb-count-ws-permille)=`)
	// early matches what gcc runs before it instruments a function.
	early = anyOf(
		`inlin|guess-branch|thread|devirtualize|ipa-(pure|modref|sra)|phiopt|phiprop|switch|case-values`,
		`tree-(ccp|bit-ccp|dce|dse|forwprop|fre|pta|sra|vrp|copy-prop)`,
		`expensive-optim|non-short-circuit|branch-cost|tune`,
	)
)

// gccValues holds moves whose values gcc does not suggest, by the option that it must list.
var gccValues = map[string][]string{
	"-falign-functions=": {"32", "64"},
	"-falign-loops=":     {"32", "64"},
	"-falign-jumps=":     {"32"},
	"-mbranch-cost=":     {"0", "1", "5"},

	"--param=case-values-threshold=":        {"20"},
	"--param=logical-op-non-short-circuit=": {"0"},
	"--param=vect-epilogues-nomask=":        {"0"},
}

// gccMoves lists the moves that gcc offers for a build with some flags.
func gccMoves(ctx context.Context, t *toolchain.Toolchain, flags []string) (moves []Move, err error) {
	options, err := t.Options(ctx, flags, toolchain.Optimisers, toolchain.Parameters, toolchain.Target)
	highest, errHighest := t.Options(ctx, []string{"-O3"}, toolchain.Optimisers)
	atO3 := map[string]bool{}
	for _, o := range highest {
		atO3[o.Name] = o.On
	}
	var spelled []string
	for _, o := range options {
		spelled = append(spelled, alternatives(o, atO3[o.Name])...)
	}
	if len(t.Exec) == 0 {
		// Tuning for this host's CPU keeps the instruction set. A gcc that cannot name that CPU has no such move.
		native, _ := t.Options(ctx, []string{"-mtune=native"}, toolchain.Target)
		isTune := func(o toolchain.Option) bool {
			return o.Name == "-mtune=" && o.Value != "generic" && o.Value != "native"
		}
		if i := slices.IndexFunc(native, isTune); i >= 0 {
			spelled = append(spelled, native[i].Flag())
		}
	}
	slices.Sort(spelled)
	for _, flag := range slices.Compact(spelled) {
		m := moveOf(flag)
		m.Early = early.MatchString(flag)
		moves = append(moves, m)
	}
	return moves, errors.Join(err, errHighest)
}

// alternatives returns the safe flags that change an option from its current value.
func alternatives(o toolchain.Option, isOnAtO3 bool) (flags []string) {
	values := valuesOf(o)
	if values == nil {
		isSafeSwitch := !o.HasValue() && strings.HasPrefix(o.Name, "-f") && !changesMeaning.MatchString(o.Name)
		isProven := o.On || isOnAtO3 || pass.MatchString(o.Name)
		if isSafeSwitch && isProven {
			return []string{o.Switched(!o.On)}
		}
	}
	for _, value := range values {
		if value != o.Value {
			flags = append(flags, o.Name+value)
		}
	}
	return flags
}

// valuesOf returns the values to try for an option, or nil if it takes none or none is known to be safe.
func valuesOf(o toolchain.Option) []string {
	switch {
	case gccValues[o.Name] != nil:
		return gccValues[o.Name]
	case parameter.MatchString(o.Name):
		return scaled(o)
	case choice.MatchString(o.Name):
		return o.Choices
	}
	return nil
}

// scaled returns a much lower and a much higher value of a parameter.
func scaled(o toolchain.Option) (values []string) {
	const factor = 4
	now, _ := strconv.Atoi(o.Value)
	for _, value := range []int{now / factor, now * factor} {
		if o.Most > 0 {
			value = min(max(value, o.Least), o.Most)
		}
		values = append(values, strconv.Itoa(value))
	}
	return values
}
