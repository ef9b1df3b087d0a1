package inspect

import (
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

// A signature lists the sections and symbols that show one kind of instrumentation.
type signature struct {
	kind results.InstrumentKind
	// sections holds prefixes, and symbols is a pattern.
	sections []string
	symbols  string
	// sanitizer says that the runtime also contains the symbols of the later signatures, which then show nothing.
	sanitizer bool
}

var signatures = []signature{
	{kind: results.GCCCounters, symbols: `__gcov_init|__gcov[\d_]\..*`},
	{
		kind:     results.LLVMCounters,
		sections: []string{"__llvm_prf_"},
		symbols:  `__profc_.*|__llvm_profile_raw_version|llvm_gcov_init`,
	},
	{kind: results.BOLTCounters, sections: []string{".bolt.instr."}},
	{kind: results.XRaySleds, sections: []string{"xray_instr_map"}},
	{kind: results.GprofCalls, symbols: `_?mcount|__gnu_mcount_nc|__fentry__|_*monstartup`},
	{kind: "AddressSanitizer", symbols: `__asan_init`, sanitizer: true},
	{kind: "HWAddressSanitizer", symbols: `__hwasan_init`, sanitizer: true},
	{kind: "MemorySanitizer", symbols: `__msan_init`, sanitizer: true},
	{kind: "ThreadSanitizer", symbols: `__tsan_init`, sanitizer: true},
	{kind: "MemProf", symbols: `__memprof_init`, sanitizer: true},
	{kind: "LeakSanitizer", symbols: `__lsan_init`, sanitizer: true},
	{kind: "UndefinedBehaviorSanitizer", symbols: `__ubsan_handle_.*`, sanitizer: true},
	{
		kind:     results.TracingCalls,
		sections: []string{"__sancov_"},
		symbols:  `__cyg_profile_func_enter(_bare)?|__sanitizer_cov_trace_.*`,
	},
}

// mayBeRuntime is a quick test that spares most symbols of a large program from being matched with the signatures.
func mayBeRuntime(symbol string) bool {
	isReserved := strings.HasPrefix(symbol, "_") && !strings.HasPrefix(symbol, "_Z")
	return isReserved || strings.HasPrefix(symbol, "llvm_") || symbol == "mcount"
}

// instrumentsAmong returns the instrumentation that the unit's sections, or any of some symbols, belong to.
func (u *unit) instrumentsAmong(sets ...map[string]bool) (found []results.Instrument) {
	var symbols []string
	for _, set := range sets {
		for name := range set {
			if mayBeRuntime(name) {
				symbols = append(symbols, name)
			}
		}
	}
	slices.Sort(symbols)
	for _, s := range signatures {
		sign := u.section(s.sections...)
		if sign == "" {
			i := slices.IndexFunc(symbols, pattern(`^(`+s.symbols+`)$`).MatchString)
			if i < 0 {
				continue
			}
			sign = symbols[i]
		}
		found = append(found, results.Instrument{Kind: s.kind, Sign: sign})
		if s.sanitizer {
			break
		}
	}
	return found
}

// isUsersHook reports whether a symbol is one that a program may define itself, without being instrumented.
func isUsersHook(name string) bool {
	return name == "mcount" || strings.HasPrefix(name, "__cyg_profile_") ||
		strings.HasPrefix(name, "__sanitizer_cov_trace_")
}

func (u *unit) instrumented() results.Fact {
	hooks := map[string]bool{}
	others := map[string]bool{}
	for name := range u.defined {
		if isUsersHook(name) {
			hooks[name] = true
		} else {
			others[name] = true
		}
	}
	// The code calls the instruments in used. It merely holds the runtimes of those in present.
	var used, present []results.Instrument
	if u.Kind == results.Object || u.Kind == results.DebugFile {
		// Only a link shows that what such a file defines is called.
		used = u.instrumentsAmong(u.needed)
		present = u.instrumentsAmong(u.offered, u.defined)
	} else {
		used = u.instrumentsAmong(u.needed, others)
		present = u.instrumentsAmong(u.offered, hooks)
	}

	use := instrumentOption.useIn(u.Flags)
	switch {
	case used != nil:
		f := yes(results.ByInstruments)
		f.Evidence.Instruments = used
		return f
	case u.instrumentedBy != 0:
		return yes(u.instrumentedBy)
	case use.flag != "" && (u.ir != "" || len(hooks) > 0):
		return naming(yes(results.ByFlag), use.flag)
	case use.flag != "" || use.overridden:
		return unknown(results.ByInstrumentFlagOnly)
	case present != nil:
		f := unknown(results.ByRuntimeOnly)
		f.Evidence.Instruments = present[:1]
		return f
	case !u.symbolsComplete:
		return unknown(results.ByInstrumentSymbolsGone)
	// gcc records no -fsanitize with its IR, and adds the calls at link time.
	case u.ir != "" && u.Kind != results.Bitcode:
		return unknown(results.ByUnreadIR)
	}
	return no(results.ByNoRuntime)
}
