package inspect

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/optbench/optbench/results"
)

func yes(why string) results.Finding { return results.Finding{Answer: results.Yes, Evidence: why} }
func no(why string) results.Finding  { return results.Finding{Answer: results.No, Evidence: why} }

func unknown(why string) results.Finding {
	return results.Finding{Answer: results.CannotTell, Evidence: why}
}

const (
	gccIR       = "GCC's IR"
	llvmIR      = "LLVM bitcode"
	gccCounters = "gcc's profile or coverage counters"
)

// unrecorded says why the flags do not settle a question.
func (u *unit) unrecorded() string {
	if u.isRust() {
		return "rustc records no flags"
	}
	if u.Flags != nil {
		return "the recorded flags may not cover all its code"
	}
	return "gcc's -g, or clang's -g -grecord-command-line, would record the flags"
}

var patterns sync.Map

// pattern compiles an expression when it is first needed. Doing so at start-up
// would slow every command, and the stand-in for a project's compiler.
func pattern(expression string) *regexp.Regexp {
	compiled, ok := patterns.Load(expression)
	if !ok {
		compiled, _ = patterns.LoadOrStore(expression, regexp.MustCompile(expression))
	}
	return compiled.(*regexp.Regexp)
}

func (u *unit) judge() results.Inspection {
	tidy(&u.Inspection)
	u.LTO = u.lto()
	u.PGO, u.BOLT, u.Instrumented = u.pgo(), u.bolt(), u.instrumented()
	if u.goBuild != nil {
		u.goBuild.judge(&u.Inspection)
	}
	return u.Inspection
}

func (u *unit) isObject() bool { return u.Kind == results.Object || u.Kind == results.Bitcode }

func (u *unit) section(prefixes ...string) string {
	for _, prefix := range prefixes {
		if i := slices.IndexFunc(
			u.Sections,
			func(s results.Section) bool { return strings.HasPrefix(s.Name, prefix) },
		); i >= 0 {
			return u.Sections[i].Name
		}
	}
	return ""
}

// An option is a family of flags.
type option struct{ on, off *regexp.Regexp }

func newOption(on, off string) option {
	return option{pattern(`^(` + on + `)$`), pattern(`^(` + off + `)`)}
}

// flag finds a flag that is surely in force in some command, and that command.
// Doubt says that some command has one that a later flag may have undone.
func (u *unit) flag(o option) (flag, command string, doubt bool) {
	for _, line := range u.Flags {
		found := ""
		for word := range strings.FieldsSeq(line) {
			if o.on.MatchString(word) {
				found = word
			} else if found != "" && o.off.MatchString(word) {
				found, doubt = "", true
			}
		}
		if found != "" {
			return found, line, doubt
		}
	}
	return "", "", doubt
}

func isGCC(command string) bool {
	return !strings.Contains(command, "clang") || strings.HasPrefix(command, "GNU ")
}

func (u *unit) lto() results.Finding {
	if u.isObject() && u.ir != "" {
		return yes("it holds " + u.ir + " for the linker to optimise")
	} else if sign := u.ltoSign(); sign != "" {
		return yes(sign)
	}
	flag, command, _ := u.flag(newOption(`-flto(=.*)?`, `-fno-lto`))
	switch {
	case u.isObject():
		return no("it holds only machine code")
	case flag != "" && !isGCC(command) && !strings.Contains(command, "-ffat-lto-objects"):
		return yes("compiled with " + flag)
	case flag != "":
		return unknown("compiled with " + flag + ", but nothing shows that the link used the IR")
	case u.accounted:
		return no("all its code has recorded flags, and they ask for none")
	case !u.named || u.files == nil:
		return unknown("the symbols that would show it are gone")
	case u.hasRustFile("std"):
		return unknown("Rust's standard library is apart, so there was no fat LTO; thin LTO leaves no mark of its own")
	}
	return unknown("no symbol shows it, but LTO can leave none; " + u.unrecorded())
}

// ltoSign finds what only the output of link-time optimisation has.
func (u *unit) ltoSign() string {
	if slices.ContainsFunc(u.Flags, func(line string) bool { return strings.HasPrefix(line, "GNU GIMPLE ") }) {
		return "code was compiled from GCC's IR at link time"
	}
	if u.hasMergedRustLibrary() {
		return "Rust's standard library is merged into the program's own code, as fat LTO does"
	}
	nameless := 0
	for _, file := range u.files {
		switch file {
		case "<artificial>", "ld-temp.o":
			return "its symbols come from " + file + ", the output of LTO"
		case "":
			nameless++
		}
	}
	renamed, example := pattern(`\.(lto_priv|llvm)\.\d+(\.|$)`), ""
	for name := range u.defined {
		// rustc renames symbols when it optimises across the parts of one crate, which it does by default.
		if strings.Contains(name, ".l") && !isRustSymbol(name) && renamed.MatchString(name) && (example == "" || name < example) {
			example = name
		}
	}
	if example != "" {
		return "LTO renamed symbols, such as " + example
	}
	// GNU ld ends the files with one that has no name, and names LTO's output so too.
	if nameless > 1 && u.Linker == "" && !u.isObject() {
		return "its symbols come from a file without a name, as GNU ld marks the output of LTO"
	}
	return ""
}

func (u *unit) pgo() results.Finding {
	if u.profile != "" {
		return yes(u.profile)
	} else if name := u.section(".llvm.call-graph-profile"); name != "" {
		return yes("it has the counts of its calls, in " + name)
	}
	flag, command, doubt := u.flag(newOption(
		`-f(auto-profile|branch-probabilities|profile-(use|instr-use|sample-use|instrument-use-path))(=.*)?`,
		`-fno-(auto-profile|branch-probabilities|profile-(use|instr-use|sample-use))`))
	switch {
	case flag != "" && (!isGCC(command) || strings.HasPrefix(flag, "-fauto-profile")):
		return yes("compiled with " + flag)
	case flag != "":
		return unknown("compiled with " + flag + ", but gcc does not record whether it found a profile")
	case u.Kind == results.Bitcode:
		return no("its bitcode has no summary of a profile")
	case u.LTO.Answer == results.Yes && !u.isObject():
		return unknown("a profile leaves no mark, and after LTO the recorded flags may not be all")
	case u.accounted && !doubt:
		return no("all its code has recorded flags, and they name no profile")
	}
	return unknown("a profile leaves no mark; " + u.unrecorded())
}

func (u *unit) bolt() results.Finding {
	if name := u.section(".note.bolt_info", ".bolt."); name != "" {
		return yes("it has the section " + name)
	}
	switch {
	case u.isObject():
		return no("it has not been linked")
	case u.Sections == nil:
		return unknown("it has no section table")
	case u.Stripped.Answer == results.Yes && u.rearranged:
		return unknown("it has no section of BOLT's, but it is stripped and its program headers are unusual")
	}
	return no("it has no section of BOLT's")
}

// A probe is a kind of instrumentation, and the sections and symbols that give it away.
type probe struct {
	name     string
	sections []string
	symbols  string
	// sanitizer marks those whose runtimes contain the ones after them.
	sanitizer bool
}

var probes = []probe{
	{gccCounters, nil, `__gcov_init|__gcov[\d_]\..*`, false},
	{
		"LLVM's profile or coverage counters",
		[]string{"__llvm_prf_"},
		`__profc_.*|__llvm_profile_raw_version|llvm_gcov_init`,
		false,
	},
	{"BOLT's counters", []string{".bolt.instr."}, "", false},
	{"XRay", []string{"xray_instr_map"}, "", false},
	{"gprof's calls", nil, `_?mcount|__gnu_mcount_nc|__fentry__|_*monstartup`, false},
	{"AddressSanitizer", nil, `__asan_init`, true},
	{"HWAddressSanitizer", nil, `__hwasan_init`, true},
	{"MemorySanitizer", nil, `__msan_init`, true},
	{"ThreadSanitizer", nil, `__tsan_init`, true},
	{"MemProf", nil, `__memprof_init`, true},
	{"LeakSanitizer", nil, `__lsan_init`, true},
	{"UndefinedBehaviorSanitizer", nil, `__ubsan_handle_.*`, true},
	{
		"calls that trace functions or blocks",
		[]string{"__sancov_"},
		`__cyg_profile_func_enter(_bare)?|__sanitizer_cov_trace_.*`,
		true,
	},
}

// probesAmong names the instrumentation that the sections, or any of the symbols, belong to.
func (u *unit) probesAmong(symbols ...map[string]bool) (found []string) {
	var hooks []string
	for _, set := range symbols {
		for name, there := range set {
			// Few of a large program's symbols are worth matching.
			if there &&
				(strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "llvm_") || name == "mcount") {
				hooks = append(hooks, name)
			}
		}
	}
	slices.Sort(hooks)
	for _, p := range probes {
		sign := u.section(p.sections...)
		if i := slices.IndexFunc(hooks, pattern(`^(`+p.symbols+`)$`).MatchString); sign == "" && i >= 0 {
			sign = hooks[i]
		}
		if sign != "" {
			if found = append(found, p.name+" ("+sign+")"); p.sanitizer {
				break
			}
		}
	}
	return found
}

// isUsersHook reports whether a program may define a symbol without being instrumented.
func isUsersHook(name string) bool {
	return name == "mcount" || strings.HasPrefix(name, "__cyg_profile_") ||
		strings.HasPrefix(name, "__sanitizer_cov_trace_")
}

func (u *unit) instrumented() results.Finding {
	linked, written := map[string]bool{}, map[string]bool{}
	for name := range u.defined {
		if isUsersHook(name) {
			written[name] = true
		} else {
			linked[name] = true
		}
	}
	found, runtimes := u.probesAmong(u.needed, linked), u.probesAmong(u.offered, written)
	if u.Kind == results.Object || u.Kind == results.DebugFile {
		// Only a link shows that what these define is called.
		found, runtimes = u.probesAmong(u.needed), u.probesAmong(u.offered, u.defined)
	}
	if found == nil && u.probes != "" {
		found = []string{u.probes}
	}
	flag, _, doubt := u.flag(newOption(
		`-pg?|--?coverage|-f(cs-)?profile-(arcs|generate|instr-generate)(=.*)?|-finstrument-function.*|-fxray-instrument|-fsanitize(-coverage)?=.*`,
		`-fno-(sanitize=|sanitize-coverage|profile-(arcs|generate|instr)|instrument-function|xray-instrument)`,
	))
	switch {
	case found != nil:
		return yes(strings.Join(found, "; "))
	case flag != "" && (u.ir != "" || len(written) > 0):
		return yes("compiled with " + flag)
	case flag != "" || doubt:
		return unknown("its flags mention instrumentation, but it has no known runtime")
	case runtimes != nil:
		return unknown("it defines a symbol of " + runtimes[0] + ", which need not be called")
	case !u.named:
		return unknown("no section or import shows any, but the symbols that might are gone")
	// gcc records no -fsanitize with its IR, and adds the calls at link time.
	case u.ir != "" && u.Kind != results.Bitcode:
		return unknown("no symbol shows any, but its IR may ask for some")
	}
	return no("it has nothing of a profiler's or sanitizer's runtime")
}
