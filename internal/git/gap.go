package git

import (
	"fmt"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
)

// A Gap is a file or a submodule that a copy of a commit cannot have as the working tree has it.
type Gap struct {
	// Path is its place in the working tree.
	Path string
	// Reason is a sentence that names the path, the cause and the remedy.
	Reason string
}

// Incomplete is the error of a copy that has gaps. In the copy, a missing submodule is an empty folder, and a
// missing file holds the gap's reason. The copy is sound only if nothing uses them.
type Incomplete struct {
	// Gaps is in order of path, and not empty.
	Gaps []Gap
}

func (e *Incomplete) Error() string {
	if more := len(e.Gaps) - 1; more > 0 {
		return fmt.Sprintf("%s (and %d more like it)", e.Gaps[0].Reason, more)
	}
	return e.Gaps[0].Reason
}

// notHere words the reason for a gap that a fetch failed to fill. byHand holds the arguments of a git command with
// which the user could fill it.
func (p *planner) notHere(what string, cause error, m module, byHand ...string) string {
	failure := "the remote did not send it"
	if cause != nil {
		failure, _, _ = strings.Cut(cause.Error(), "\n")
	}
	if m.checkedOut && m.root != p.root {
		byHand = append([]string{"-C", p.name(m.root)}, byHand...)
	}
	remedy := fmt.Sprintf("`optbench fetch %s`", Short(p.commit))
	if m.checkedOut {
		remedy += fmt.Sprintf(" or `git %s`", cmdline.Join(byHand))
	}
	problem := fmt.Sprintf("%s needs %s, which is not here and could not be fetched", Short(p.commit), what)
	return fmt.Sprintf("%s (%s); with access to the remote, run %s", problem, failure, remedy)
}
