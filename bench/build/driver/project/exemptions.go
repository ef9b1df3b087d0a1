//go:build linux

package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
)

// An exemption is a flag by which a project keeps an optimisation from a file that would not work with it.
// The flag set leaves it alone, unless the project gives it to most files, as a debug build does with -O0.
type exemption struct {
	flag string
	// opposite matches the flags that undo the exemption. dependent matches the flags that a compiler refuses with
	// it.
	opposite, dependent driver.Patterns
}

var (
	noOptimisation = exemption{flag: "-O0", opposite: driver.Patterns{"-O*"}}
	noLTO          = exemption{
		flag:      "-fno-lto",
		opposite:  driver.Patterns{"-flto*"},
		dependent: driver.Patterns{"-fwhole-program-vtables", "-fvirtual-function-elimination"},
	}
	exemptions = []exemption{noOptimisation, noLTO}
)

// setting matches the flag and its opposites.
func (x exemption) setting() driver.Patterns { return append(driver.Patterns{x.flag}, x.opposite...) }

// lastOf returns the last flag that decides the setting, or "" if there is none.
func (x exemption) lastOf(flags []string) string {
	_, found := x.setting().Remove(flags)
	if len(found) == 0 {
		return ""
	}
	return found[len(found)-1]
}

// exemptionsAtStake lists the exemptions that the project's flags for a call ask for, and that our flags would undo.
func exemptionsAtStake(theirs, ours []string) (atStake []exemption) {
	for _, x := range exemptions {
		if last := x.lastOf(ours); x.lastOf(theirs) == x.flag && last != "" && last != x.flag {
			atStake = append(atStake, x)
		}
	}
	return atStake
}

// grant returns our flags for a call that keeps the exemption.
func (x exemption) grant(ours []string) []string {
	kept, _ := slices.Concat(x.opposite, x.dependent).Remove(ours)
	return append(kept, x.flag)
}

// An exemptionPolicy says of each exemption's flag whether calls keep it. A flag that it lacks is not decided yet.
type exemptionPolicy map[string]bool

// An exemptionLog records what one run of a build asked for, and what it got. Only the finished program shows
// whether a flag is on a few files or on most. So the first run guesses, and is repeated if it guessed wrongly.
type exemptionLog struct {
	policy exemptionPolicy
	// unasked holds the flags that at least one source did not ask for.
	unasked map[string]bool
	// granted and refused hold the flags that some call kept, or lost.
	granted, refused map[string]bool
}

func newExemptionLog(policy exemptionPolicy) *exemptionLog {
	return &exemptionLog{policy, map[string]bool{}, map[string]bool{}, map[string]bool{}}
}

// decide reports whether a call keeps an exemption. The guess is that it does if an earlier source did without it.
func (l *exemptionLog) decide(x exemption) bool {
	keeps, decided := l.policy[x.flag]
	if !decided {
		keeps = l.unasked[x.flag]
	}
	if keeps {
		l.granted[x.flag] = true
	} else {
		l.refused[x.flag] = true
	}
	return keeps
}

// compiled records the project's flags for a source, and returns the flags of the exemptions that they ask for.
func (l *exemptionLog) compiled(theirs []string) (asked []string) {
	for _, x := range exemptions {
		if x.lastOf(theirs) == x.flag {
			asked = append(asked, x.flag)
		} else {
			l.unasked[x.flag] = true
		}
	}
	return asked
}

// followed reports whether every call was treated as a policy says.
func (l *exemptionLog) followed(policy exemptionPolicy) bool {
	for flag, keeps := range policy {
		if keeps && l.refused[flag] || !keeps && l.granted[flag] {
			return false
		}
	}
	return true
}

// policyFor keeps the exemptions that at most half of a program's objects ask for.
func policyFor(objects []compiledObject) exemptionPolicy {
	policy := exemptionPolicy{}
	for _, x := range exemptions {
		asking := 0
		for _, o := range objects {
			if slices.Contains(o.asked, x.flag) {
				asking++
			}
		}
		policy[x.flag] = 2*asking <= len(objects)
	}
	return policy
}

// keepingAll is the policy of a build as the project would run it.
func keepingAll() exemptionPolicy { return policyFor(nil) }

// exemptionNotes names the sources that kept an exemption. Home is the start of their paths.
func exemptionNotes(objects []compiledObject, home string) (notes []string) {
	const mostNamed = 10
	for _, x := range exemptions {
		var sources []string
		for _, o := range objects {
			if slices.Contains(o.kept, x.flag) {
				sources = append(sources, strings.TrimPrefix(o.Source, home))
			}
		}
		if len(sources) > mostNamed {
			sources = append(sources[:mostNamed-1], fmt.Sprintf("and %d more", len(sources)-mostNamed+1))
		}
		if sources != nil {
			notes = append(notes, "the project's own "+x.flag+" is kept for "+strings.Join(sources, ", "))
		}
	}
	return notes
}
