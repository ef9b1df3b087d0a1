package secret

import (
	"fmt"
	"strings"
	"sync"
)

// shortestPiece is the length of the shortest part of a secret that is worth hiding in a path.
const shortestPiece = 4

// pathReplacers returns the replacers of [Conceal] and [Reveal]. A path may end at any slash of a secret, so each
// piece between slashes has its own placeholder. A placeholder holds a zero byte, which no path does.
var pathReplacers = sync.OnceValues(func() (conceal, reveal *strings.Replacer) {
	var there, back [][2]string
	for _, s := range secrets() {
		for i, piece := range strings.Split(s.value, "/") {
			if placeholder := fmt.Sprintf("\x00%s %d\x00", s.name, i); len(piece) >= shortestPiece {
				there = append(there, [2]string{piece, placeholder})
				back = append(back, [2]string{placeholder, piece})
			}
		}
	}
	return Replacer(there), Replacer(back)
})

// Conceal takes the values of the [Named] variables out of a path that is to be stored.
func Conceal(path string) string {
	conceal, _ := pathReplacers()
	return conceal.Replace(path)
}

// Reveal undoes [Conceal], with the values that the variables have now.
func Reveal(path string) string {
	_, reveal := pathReplacers()
	return reveal.Replace(path)
}
