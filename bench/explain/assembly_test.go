//go:build linux

package explain

import (
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
)

func TestAShapeHasTheWidthOfARegisterAndNotItsName(t *testing.T) {
	for _, group := range [][]string{
		{"div %rcx", "div %r8", "div %ecx"}, {"div %esi", "div %r10d", "div %r10w"}, {"inc %al", "inc %r9b", "inc %ax"},
		{"pxor %xmm0", "pxor %xmm12", "pxor %ymm0"}, {"udiv x1, x2", "udiv x3, x10", "udiv w1, w2"},
	} {
		if a := shape(group[0], nil); a != shape(group[1], nil) || a == shape(group[2], nil) {
			t.Errorf("of %q, just the first two should be alike", group)
		}
	}
}

func TestEqualInstructionsShareARow(t *testing.T) {
	listing := func(texts string) (list []instruction) {
		for text := range strings.FieldsSeq(texts) {
			list = append(list, instruction{Instruction: results.Instruction{Text: text}, shape: text})
		}
		return list
	}
	var got []string
	for _, row := range align(listing("mov div add ret"), listing("push mov shr ret")) {
		separator := "="
		if row.Differs {
			separator = "|"
		}
		got = append(got, row.Of.Text+separator+row.Vs.Text)
	}
	if want := []string{"|push", "mov=mov", "div|shr", "add|", "ret=ret"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
