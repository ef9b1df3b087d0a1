package results

import "fmt"

// Names holds the names that are taken.
type Names map[string]bool

// Unique takes a name, with " (2)" or the like after it if need be.
func (n Names) Unique(name string) string {
	unique := name
	for i := 2; n[unique]; i++ {
		unique = fmt.Sprintf("%s (%d)", name, i)
	}
	n[unique] = true
	return unique
}
