//go:build linux

package stage

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/optbench/optbench/internal/elfinfo"
	profiles "github.com/optbench/optbench/internal/profile"
)

// boltUse counts an image's functions by what BOLT did with them.
type boltUse struct {
	functions, profiled, reordered, moved int
	// unsupported counts the functions that have a profile, and control flow that BOLT cannot follow.
	unsupported, stale int
}

var (
	boltProfiled = regexp.MustCompile(
		`(\d+) out of (\d+) functions in the binary .* have non-empty execution profile`,
	)
	boltReordered   = regexp.MustCompile(`reordering modified layout of (\d+) `)
	boltUnsupported = regexp.MustCompile(`(\d+) functions? with profile could not be optimized`)
	boltStale       = regexp.MustCompile(`(\d+) \(.*\) functions? ha(?:ve|s) invalid \(possibly stale\) profile`)
)

func readBoltUse(log, before, after string) (boltUse, error) {
	number := func(pattern *regexp.Regexp, group int) (n int) {
		if m := pattern.FindStringSubmatch(log); m != nil {
			n, _ = strconv.Atoi(m[group])
		}
		return n
	}
	use := boltUse{
		profiled: number(boltProfiled, 1), functions: number(boltProfiled, 2), reordered: number(boltReordered, 1),
		unsupported: number(boltUnsupported, 1), stale: number(boltStale, 1),
	}
	if 2*use.stale > use.profiled {
		return use, fmt.Errorf("the profile does not fit %d of its %d functions; the training ran another build",
			use.stale, use.profiled)
	}
	if info, err := elfinfo.Read(after); err != nil || !info.HasSection(".note.bolt_info") {
		return use, errors.Join(errors.New("llvm-bolt succeeded, but its output does not have its mark"), err)
	}
	old, errOld := profiles.ReadCodeMap(before)
	now, errNow := profiles.ReadCodeMap(after)
	use.moved = old.Moved(now)
	return use, errors.Join(errOld, errNow)
}

func (u boltUse) describe(in boltTarget, named bool) string {
	text := fmt.Sprintf("%d of %d functions have a profile, %d have a new block order, ",
		u.profiled, u.functions, u.reordered)
	if in.relocatable {
		text += fmt.Sprintf("%d moved", u.moved)
	} else {
		text += "none can move without relocations"
	}
	if u.unsupported > 0 {
		text += fmt.Sprintf(", %d more ran but cannot be optimised", u.unsupported)
	}
	if u.stale > 0 {
		text += fmt.Sprintf(", %d do not fit their profile", u.stale)
	}
	if named {
		text = "in " + in.Name + " " + text
	}
	return text
}
