//go:build linux

package source

// loopsIn returns the loops of a source file in any language that we can read.
func loopsIn(name, text string) []span {
	if isGoSource(name) {
		return parseGo(text).loops()
	}
	if isFortranSource(name) {
		return fortranLoops(name, text)
	}
	return findLoops(text)
}

// definitionsIn returns the functions of a source file in any language that we can read, and the code outside them.
func definitionsIn(name, text string) (found []definition, rest string) {
	if isGoSource(name) {
		return parseGo(text).definitions()
	}
	if isFortranSource(name) {
		return fortranDefinitions(name, text)
	}
	return findDefinitions(text)
}
