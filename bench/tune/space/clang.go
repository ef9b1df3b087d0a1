//go:build linux

package space

import (
	"context"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
)

// clang does not say which of its flags are optimisations, and LLVM lists thousands of
// options with no values. So these are chosen here, and kept if this version lists them.
var (
	clangFlags = strings.Fields(`-fno-unroll-loops -falign-functions=32 -falign-functions=64 -falign-loops=32
		-falign-loops=64`)
	llvmOptions = strings.Fields(`
		inline-threshold=75 inline-threshold=1000 inline-threshold=4000 hot-callsite-threshold=12000
		unroll-threshold=40 unroll-threshold=1200 unroll-runtime=false unroll-runtime=true unroll-allow-partial=true
		unroll-max-count=2 unroll-partial-threshold=300 enable-unroll-and-jam
		vectorize-loops=false vectorize-slp=false force-vector-interleave=1 force-vector-interleave=4
		slp-threshold=-4 slp-threshold=8 extra-vectorizer-passes
		x86-cmov-converter=false x86-cmov-converter-force-all x86-cmov-converter-force-mem-operand=false
		disable-cgp-select2branch disable-select-optimize=false disable-chr
		phi-node-folding-threshold=0 phi-node-folding-threshold=8 two-entry-phi-node-folding-threshold=0
		two-entry-phi-node-folding-threshold=16 bonus-inst-threshold=0 bonus-inst-threshold=4
		jump-threading-threshold=0 jump-threading-threshold=24 enable-dfa-jump-thread
		tail-dup-size=8 tail-dup-placement-threshold=8 tail-dup-pred-size=1000 disable-tail-duplicate
		enable-tail-merge=false disable-branch-fold enable-ext-tsp-block-placement disable-block-placement
		align-all-nofallthru-blocks=4 align-all-nofallthru-blocks=5 min-jump-table-entries=20
		enable-misched=false enable-post-misched disable-lsr disable-machine-licm disable-machine-sink
		enable-pre=false enable-load-pre=false disable-licm-promotion enable-gvn-hoist enable-gvn-sink
		enable-nontrivial-unswitch enable-loop-flatten enable-partial-inlining enable-shrink-wrap=false`)
	// llvmEarly matches what LLVM runs before it instruments a function.
	llvmEarly = anyOf(`phi-node`, `bonus-inst`)
)

func clangMoves(ctx context.Context, t *toolchain.Toolchain, f Foundation) (moves []Move, err error) {
	for _, flag := range clangFlags {
		moves = append(moves, moveOf(flag))
	}
	listed, err := t.LLVMOptions(ctx)
	for _, setting := range llvmOptions {
		if name, _, _ := strings.Cut(setting, "="); !listed[name] {
			continue
		}
		m := moveOf("-" + setting)
		m.Name = "-mllvm -" + setting
		m.Words = []string{"-mllvm", "-" + setting}
		m.Early = llvmEarly.MatchString(setting)
		if f.LinksIR() {
			// The driver does not hand these on to the linker, which then generates the code.
			m.Words = append(m.Words, "-Wl,-plugin-opt=-"+setting)
		}
		moves = append(moves, m)
	}
	return moves, err
}
