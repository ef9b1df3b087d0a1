package results

// A Reading is a number that a program reported of itself in one execution.
type Reading struct {
	Name string
	Value
	HigherIsBetter bool
}
