package secret

import (
	"fmt"
	"strings"
	"sync"
)

// shortestPiece is the least of a secret that is worth hiding in a path.
const shortestPiece = 4

// pathReplacers gives the two of [Conceal] and [Reveal]. A path may end at any slash of a
// secret, so each piece between slashes has a stand-in, which holds a byte that no path does.
var pathReplacers = sync.OnceValues(func() (conceal, reveal *strings.Replacer) {
	var there, back [][2]string
	for _, s := range secrets() {
		for i, piece := range strings.Split(s.value, "/") {
			if standIn := fmt.Sprintf("\x00%s %d\x00", s.name, i); len(piece) >= shortestPiece {
				there, back = append(there, [2]string{piece, standIn}), append(back, [2]string{standIn, piece})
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
