package reporters

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

// evidenceWording words each kind of evidence. The words in braces stand for its fields.
var evidenceWording = map[results.EvidenceKind]string{
	results.ByFlag:      "compiled with {name}",
	results.ByNoObjects: "it holds no objects",

	results.ByFixedAddress:   "it is linked at a fixed address",
	results.ByAnyAddress:     "it can be loaded at any address",
	results.ByNotExecutable:  "it is position-independent, but no executable",
	results.BySharedLibrary:  "it is a shared library",
	results.ByLoader:         "it is loaded by {name}",
	results.ByLibraries:      "it needs libraries",
	results.ByNoDependencies: "it needs no loader and no library",
	results.ByUPX:            "it is packed by UPX; unpack it with `upx -d`",

	results.ByNoSymbolTable:   "it has no symbol table",
	results.BySymbolTable:     "it has {symbols} symbols",
	results.ByBitcodeSymbols:  "bitcode keeps its symbols",
	results.ByObjectSymbols:   "its objects have symbols",
	results.ByDWARF:           "it has DWARF",
	results.ByNoDWARF:         "it has no DWARF",
	results.ByDebugLink:       "it was split off into another file",
	results.ByBitcodeSource:   "it describes its source",
	results.ByNoBitcodeSource: "it describes no source file",

	results.ByIR:                "it holds {name} for the linker to optimise",
	results.ByMachineCode:       "it holds only machine code",
	results.ByLTOFlagOnly:       "compiled with {name}, but nothing shows that the link used the IR",
	results.ByNoLTOFlag:         "all its code has recorded flags, and they ask for none",
	results.ByGIMPLE:            "code was compiled from GCC's IR at link time",
	results.ByLTOFile:           "its symbols come from {name}, the output of LTO",
	results.ByNamelessFile:      "its symbols come from a file without a name, as GNU ld marks the output of LTO",
	results.ByRenamedSymbol:     "LTO renamed symbols, such as {name}",
	results.ByMergedRustLibrary: "Rust's standard library is merged into the program's own code, as fat LTO does",
	results.BySeparateRustLibrary: "Rust's standard library is apart, so there was no fat LTO; " +
		"thin LTO leaves no mark of its own",
	results.ByLTOSymbolsGone: "the symbols that would show it are gone",
	results.ByNoLTOSign:      "no symbol shows it, but LTO can leave none; {unrecorded}",
	results.ByGoWithoutLTO:   "Go has no link-time optimisation",

	results.ByProfileSummary:   "its bitcode has the summary of a profile",
	results.ByNoProfileSummary: "its bitcode has no summary of a profile",
	results.ByCallCounts:       "it has the counts of its calls, in {name}",
	results.ByProfileFlagOnly:  "compiled with {name}, but gcc does not record whether it found a profile",
	results.ByNoProfileFlag:    "all its code has recorded flags, and they name no profile",
	results.ByFlagsAfterLTO:    "a profile leaves no mark, and after LTO the recorded flags may not be all",
	results.ByNoProfileSign:    "a profile leaves no mark; {unrecorded}",
	results.ByGoProfile:        "built with -pgo={name}, but Go does not record whether that profile fitted",
	results.ByNoGoProfile:      "the go command records no profile",

	results.ByBOLTSection:    "it has the section {name}",
	results.ByNoBOLTSection:  "it has no section of BOLT's",
	results.ByNotLinked:      "it has not been linked",
	results.ByNoSectionTable: "it has no section table",
	results.ByUnusualHeaders: "it has no section of BOLT's, but it is stripped and its program headers are unusual",

	results.ByInstruments:           "{instruments}",
	results.ByGcovStrings:           string(results.GCCCounters) + " (libgcov, and the path of a .gcda file)",
	results.ByEntryAttribute:        "its functions ask for a call on entry",
	results.ByGoFlag:                "built with {name}",
	results.ByInstrumentFlagOnly:    "its flags mention instrumentation, but it has no known runtime",
	results.ByRuntimeOnly:           "it defines a symbol of {instruments}, which need not be called",
	results.ByInstrumentSymbolsGone: "no section or import shows any, but the symbols that might are gone",
	results.ByUnreadIR:              "no symbol shows any, but its IR may ask for some",
	results.ByNoRuntime:             "it has nothing of a profiler's or sanitizer's runtime",
}

var unrecordedWording = map[results.Unrecorded]string{
	results.NoFlagsRecorded:   "gcc's -g, or clang's -g -grecord-command-line, would record the flags",
	results.SomeFlagsRecorded: "the recorded flags may not cover all its code",
	results.RustRecordsNone:   "rustc records no flags",
}

// evidenceText words the evidence about a binary, which is an archive of so many objects unless that is 0.
func evidenceText(e results.Evidence, objects int) string {
	instruments := converted(e.Instruments, func(i results.Instrument) string {
		return fmt.Sprintf("%s (%s)", i.Kind, i.Sign)
	})
	fields := strings.NewReplacer(
		"{name}", e.Name,
		"{symbols}", strconv.Itoa(e.Symbols),
		"{instruments}", strings.Join(instruments, "; "),
		"{unrecorded}", unrecordedWording[e.Unrecorded],
	)
	text := fields.Replace(evidenceWording[e.Kind])
	switch e.Objects {
	case 0:
		return text
	case objects:
		return fmt.Sprintf("every object, such as %s: %s", e.Object, text)
	}
	return fmt.Sprintf("%d of %d objects, such as %s: %s", e.Objects, objects, e.Object, text)
}

func inspectionNoteText(n results.InspectionNote) string {
	switch n.Kind {
	case results.MembersSkipped:
		return "members that are neither ELF nor bitcode are left out"
	case results.DWARFTooLarge:
		return fmt.Sprintf("its debug information is over %d MiB, and was not searched for flags", n.Limit>>20)
	case results.DWARFDamaged:
		return "its debug information cannot be read: " + n.Error
	}
	return ""
}
