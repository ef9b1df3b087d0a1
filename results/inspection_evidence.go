package results

// Evidence is the reason for an answer about a binary. Its kind says which fields are set.
type Evidence struct {
	Kind EvidenceKind
	// Name is that of a flag, section, symbol, file or kind of intermediate code.
	Name string
	// Symbols counts the entries of the symbol table.
	Symbols     int
	Instruments []Instrument
	// Unrecorded says why the recorded flags do not settle the question.
	Unrecorded Unrecorded

	// In an archive, Objects counts the objects that have this answer, and the other fields describe the one that is
	// named Object. Objects is 0 if the evidence is about the file as a whole.
	Objects int
	Object  string
}

// An EvidenceKind identifies a piece of evidence. The zero value means that there is none.
type EvidenceKind int

// The kinds of evidence, by the question that they answer.
const (
	// ByFlag is the recorded flag Name. It may answer several questions.
	ByFlag EvidenceKind = iota + 1
	// ByNoObjects means that an archive is empty. It answers every question.
	ByNoObjects

	// Is it static, and is it a position-independent executable?

	ByFixedAddress
	ByAnyAddress
	ByNotExecutable
	BySharedLibrary
	// ByLoader means that the file names the loader Name.
	ByLoader
	ByLibraries
	ByNoDependencies
	ByUPX

	// Is it stripped, and does it have debug information?

	ByNoSymbolTable
	// BySymbolTable means that the file has so many Symbols.
	BySymbolTable
	ByBitcodeSymbols
	ByObjectSymbols
	ByDWARF
	ByNoDWARF
	ByDebugLink
	ByBitcodeSource
	ByNoBitcodeSource

	// Was it optimised at link time?

	// ByIR means that an object holds the intermediate code Name.
	ByIR
	ByMachineCode
	// ByLTOFlagOnly means that the flag Name asked for LTO, but that the link may have ignored the intermediate code.
	ByLTOFlagOnly
	ByNoLTOFlag
	ByGIMPLE
	// ByLTOFile means that symbols come from Name, which is what a linker calls the output of LTO.
	ByLTOFile
	ByNamelessFile
	// ByRenamedSymbol means that LTO made the symbol Name.
	ByRenamedSymbol
	ByMergedRustLibrary
	BySeparateRustLibrary
	ByLTOSymbolsGone
	// ByNoLTOSign means that nothing shows LTO, and that the flags are Unrecorded.
	ByNoLTOSign
	ByGoWithoutLTO

	// Was it optimised with a profile?

	ByProfileSummary
	ByNoProfileSummary
	// ByCallCounts means that the section Name holds the counts of calls.
	ByCallCounts
	// ByProfileFlagOnly means that the flag Name asked for a profile, but that gcc may have found none.
	ByProfileFlagOnly
	ByNoProfileFlag
	ByFlagsAfterLTO
	// ByNoProfileSign means that nothing shows a profile, and that the flags are Unrecorded.
	ByNoProfileSign
	// ByGoProfile means that the go command was given the profile Name, which may not have matched.
	ByGoProfile
	ByNoGoProfile

	// Was it rewritten by BOLT?

	// ByBOLTSection means that the file has the section Name.
	ByBOLTSection
	ByNoBOLTSection
	ByNotLinked
	ByNoSectionTable
	ByUnusualHeaders

	// Is it instrumented?

	// ByInstruments means that the code uses the Instruments.
	ByInstruments
	ByGcovStrings
	ByEntryAttribute
	// ByGoFlag means that the go command was given the flag Name.
	ByGoFlag
	ByInstrumentFlagOnly
	// ByRuntimeOnly means that the file defines a symbol of the first of the Instruments, but may not call it.
	ByRuntimeOnly
	ByInstrumentSymbolsGone
	ByUnreadIR
	ByNoRuntime
)

// Unrecorded says why a binary's recorded flags do not cover all of its code.
type Unrecorded int

// The reasons.
const (
	// NoFlagsRecorded means that the compiler was not asked to record its flags.
	NoFlagsRecorded Unrecorded = iota
	// SomeFlagsRecorded means that some of the code may have no record.
	SomeFlagsRecorded
	// RustRecordsNone means that the code is Rust.
	RustRecordsNone
)

// An Instrument is a kind of instrumentation that was found in a binary.
type Instrument struct {
	Kind InstrumentKind
	// Sign is the section or symbol that shows it.
	Sign string
}

// An InstrumentKind is a kind of instrumentation. A sanitizer has the name that its makers gave it.
type InstrumentKind string

// The kinds of instrumentation, other than the sanitizers.
const (
	GCCCounters  InstrumentKind = "gcc's profile or coverage counters"
	LLVMCounters InstrumentKind = "LLVM's profile or coverage counters"
	BOLTCounters InstrumentKind = "BOLT's counters"
	XRaySleds    InstrumentKind = "XRay"
	GprofCalls   InstrumentKind = "gprof's calls"
	TracingCalls InstrumentKind = "calls that trace functions or blocks"
)
