package inspect

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/optbench/optbench/results"
)

func yes(why results.EvidenceKind) results.Fact {
	return results.Fact{Answer: results.Yes, Evidence: results.Evidence{Kind: why}}
}

func no(why results.EvidenceKind) results.Fact {
	return results.Fact{Answer: results.No, Evidence: results.Evidence{Kind: why}}
}

func unknown(why results.EvidenceKind) results.Fact {
	return results.Fact{Answer: results.CannotTell, Evidence: results.Evidence{Kind: why}}
}

// naming adds the name of a flag, section, symbol or file to a finding's evidence.
func naming(f results.Fact, name string) results.Fact {
	f.Evidence.Name = name
	return f
}

// The kinds of intermediate code.
const (
	gccIR  = "GCC's IR"
	llvmIR = "LLVM bitcode"
	thinIR = "ThinLTO bitcode"
)

// unrecorded returns a finding that cannot tell, with the reason why the flags do not settle the question.
func (u *unit) unrecorded(why results.EvidenceKind) results.Fact {
	f := unknown(why)
	switch {
	case u.isRust():
		f.Evidence.Unrecorded = results.RustRecordsNone
	case u.Flags != nil:
		f.Evidence.Unrecorded = results.SomeFlagsRecorded
	default:
		f.Evidence.Unrecorded = results.NoFlagsRecorded
	}
	return f
}

var patterns sync.Map

// pattern compiles an expression when it is first needed. Compiling them all at start-up would slow down every
// command, including the wrapper that runs in place of a project's compiler.
func pattern(expression string) *regexp.Regexp {
	compiled, ok := patterns.Load(expression)
	if !ok {
		compiled, _ = patterns.LoadOrStore(expression, regexp.MustCompile(expression))
	}
	return compiled.(*regexp.Regexp)
}

// judge answers the questions that need all of the file to have been read.
func (u *unit) judge() results.Inspection {
	tidy(&u.Inspection)
	// The answer about PGO depends on the one about LTO.
	u.LTO = u.lto()
	u.PGO = u.pgo()
	u.BOLT = u.bolt()
	u.Instrumented = u.instrumented()
	if u.goBuild != nil {
		u.goBuild.judge(&u.Inspection)
	}
	return u.Inspection
}

func (u *unit) isObject() bool { return u.Kind == results.Object || u.Kind == results.Bitcode }

// section returns the name of a section that starts with one of some prefixes, or "". Earlier prefixes win.
func (u *unit) section(prefixes ...string) string {
	for _, prefix := range prefixes {
		for _, s := range u.Sections {
			if strings.HasPrefix(s.Name, prefix) {
				return s.Name
			}
		}
	}
	return ""
}

// An option is a family of flags. The pattern on matches a whole flag that enables it.
// The pattern off matches the start of a flag that may disable it again.
type option struct{ on, off string }

var (
	ltoOption     = option{on: `-flto(=.*)?`, off: `-fno-lto`}
	profileOption = option{
		on:  `-f(auto-profile|branch-probabilities|profile-(use|instr-use|sample-use|instrument-use-path))(=.*)?`,
		off: `-fno-(auto-profile|branch-probabilities|profile-(use|instr-use|sample-use))`,
	}
	instrumentOption = option{
		on: `-pg?|--?coverage|-f(cs-)?profile-(arcs|generate|instr-generate)(=.*)?|-finstrument-function.*|` +
			`-fxray-instrument|-fsanitize(-coverage)?=.*`,
		off: `-fno-(sanitize=|sanitize-coverage|profile-(arcs|generate|instr)|instrument-function|xray-instrument)`,
	}
)

// An optionUse says how the recorded commands use an option.
type optionUse struct {
	// flag is in force in command. Both are empty if no command has the option in force.
	flag, command string
	// overridden says that some command enables the option, but has a later flag that may disable it.
	overridden bool
}

func (o option) useIn(commands []string) (use optionUse) {
	on, off := pattern(`^(`+o.on+`)$`), pattern(`^(`+o.off+`)`)
	for _, command := range commands {
		for word := range strings.FieldsSeq(command) {
			if on.MatchString(word) {
				use.flag = word
			} else if use.flag != "" && off.MatchString(word) {
				use.flag = ""
				use.overridden = true
			}
		}
		if use.flag != "" {
			use.command = command
			break
		}
	}
	return use
}

// byClang reports whether the flag was given to clang. Commands from gcc may not name the compiler.
func (use optionUse) byClang() bool {
	return strings.Contains(use.command, "clang") && !strings.HasPrefix(use.command, "GNU ")
}

func (u *unit) lto() results.Fact {
	if u.isObject() && u.ir != "" {
		return naming(yes(results.ByIR), u.ir)
	}
	if f, found := u.ltoOutput(); found {
		return f
	}
	use := ltoOption.useIn(u.Flags)
	switch {
	case u.isObject():
		return no(results.ByMachineCode)
	// Clang then writes only bitcode, which cannot be linked without LTO.
	case use.byClang() && !strings.Contains(use.command, "-ffat-lto-objects"):
		return naming(yes(results.ByFlag), use.flag)
	case use.flag != "":
		return naming(unknown(results.ByLTOFlagOnly), use.flag)
	case u.flagsComplete:
		return no(results.ByNoLTOFlag)
	case !u.symbolsComplete || u.files == nil:
		return unknown(results.ByLTOSymbolsGone)
	case u.hasRustFile("std"):
		return unknown(results.BySeparateRustLibrary)
	}
	return u.unrecorded(results.ByNoLTOSign)
}

// ltoOutput looks for something that only the output of link-time optimisation has.
func (u *unit) ltoOutput() (f results.Fact, found bool) {
	if slices.ContainsFunc(u.Flags, func(line string) bool { return strings.HasPrefix(line, "GNU GIMPLE ") }) {
		return yes(results.ByGIMPLE), true
	}
	if u.hasMergedRustLibrary() {
		return yes(results.ByMergedRustLibrary), true
	}
	nameless := 0
	for _, file := range u.files {
		switch file {
		case "<artificial>", "ld-temp.o":
			return naming(yes(results.ByLTOFile), file), true
		case "":
			nameless++
		}
	}
	if renamed := renamedByLTO(u.defined); renamed != nil {
		return naming(yes(results.ByRenamedSymbol), slices.Min(renamed)), true
	}
	// GNU ld always ends the list of files with a nameless one. A second one is the output of LTO.
	if nameless > 1 && u.Linker == "" && !u.isObject() {
		return yes(results.ByNamelessFile), true
	}
	return results.Fact{}, false
}

func renamedByLTO(symbols map[string]bool) (renamed []string) {
	suffix := pattern(`\.(lto_priv|llvm)\.\d+(\.|$)`)
	for name := range symbols {
		// The first test only saves time. rustc also renames symbols when it optimises across the parts of one
		// crate, which it does by default.
		if strings.Contains(name, ".l") && suffix.MatchString(name) && !isRustSymbol(name) {
			renamed = append(renamed, name)
		}
	}
	return renamed
}

func (u *unit) pgo() results.Fact {
	if u.hasProfileSummary {
		return yes(results.ByProfileSummary)
	}
	if name := u.section(".llvm.call-graph-profile"); name != "" {
		return naming(yes(results.ByCallCounts), name)
	}
	use := profileOption.useIn(u.Flags)
	switch {
	// These builds fail if their profile is missing.
	case use.byClang() || strings.HasPrefix(use.flag, "-fauto-profile"):
		return naming(yes(results.ByFlag), use.flag)
	case use.flag != "":
		return naming(unknown(results.ByProfileFlagOnly), use.flag)
	case u.Kind == results.Bitcode:
		return no(results.ByNoProfileSummary)
	case u.LTO.Answer == results.Yes && !u.isObject():
		return unknown(results.ByFlagsAfterLTO)
	case u.flagsComplete && !use.overridden:
		return no(results.ByNoProfileFlag)
	}
	return u.unrecorded(results.ByNoProfileSign)
}

func (u *unit) bolt() results.Fact {
	if name := u.section(".note.bolt_info", ".bolt."); name != "" {
		return naming(yes(results.ByBOLTSection), name)
	}
	switch {
	case u.isObject():
		return no(results.ByNotLinked)
	case u.Sections == nil:
		return unknown(results.ByNoSectionTable)
	case u.Stripped.Answer == results.Yes && u.rearranged:
		return unknown(results.ByUnusualHeaders)
	}
	return no(results.ByNoBOLTSection)
}
