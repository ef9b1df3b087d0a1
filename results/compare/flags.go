package compare

// Flags returns the flag set of one of a table's variants. It is empty in runs that did not store one.
func (t JudgedTable) Flags(variant string) []string {
	return flagsOf(t.Process(), t.Facts(t.Cell(variant)))
}
