package results

// An Inspection is what the bytes of a binary say about it.
type Inspection struct {
	Path string
	Kind BinaryKind
	Size int64
	// Objects counts the objects of an archive. The other fields then describe all of them together.
	Objects int
	// Bits is 0 if it is not known, or differs within an archive.
	Bits         int
	Architecture string

	// Static and PIE are zero for a file that has not been linked.
	Static, PIE         Fact
	Stripped, DebugInfo Fact
	LTO, PGO, BOLT      Fact
	Instrumented        Fact

	// Each list is nil if the file does not tell, and empty if it tells that there are none.
	Compilers []string
	// Flags has a line for each different command that was recorded.
	Flags     []string
	Libraries []string
	Exports   []string
	Sections  []Section

	Linker, Loader string
	Notes          []InspectionNote
}

// A BinaryKind is what a binary is for.
type BinaryKind string

// The kinds of binary.
const (
	Executable    BinaryKind = "executable"
	SharedLibrary BinaryKind = "shared library"
	Object        BinaryKind = "object"
	Bitcode       BinaryKind = "LLVM bitcode object"
	Archive       BinaryKind = "archive"
	ThinArchive   BinaryKind = "thin archive"
	// DebugFile holds the debug information that was split off a binary. It has no code.
	DebugFile BinaryKind = "file of debug information"
)

// An Answer answers a question about a binary.
type Answer string

// The answers.
const (
	Yes        Answer = "yes"
	No         Answer = "no"
	CannotTell Answer = "cannot tell"
)

// A Fact is an answer with the evidence for it.
type Fact struct {
	Answer   Answer
	Evidence Evidence
}

// A Section stands for all of a binary's sections that have one name.
type Section struct {
	Name string
	Size int64
}

// An InspectionNote says what an inspection left out.
type InspectionNote struct {
	Kind InspectionNoteKind
	// Limit is in bytes.
	Limit int64
	Error string
}

// An InspectionNoteKind identifies a note on an inspection.
type InspectionNoteKind int

// The kinds of note.
const (
	// MembersSkipped says that an archive has members that are neither ELF nor bitcode.
	MembersSkipped InspectionNoteKind = iota + 1
	// DWARFTooLarge says that the debug information is larger than Limit, and was not read.
	DWARFTooLarge
	// DWARFDamaged says that reading the debug information failed with Error.
	DWARFDamaged
)
