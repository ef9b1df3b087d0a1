package linediff

import (
	"slices"
	"strings"
	"testing"
)

func TestAReplacementIsOneHunkBetweenEqualOnes(t *testing.T) {
	got := Hunks(strings.Fields("a b c d"), strings.Fields("a x y z d"))
	got = slices.DeleteFunc(got, func(h Hunk) bool { return h == h.next() })
	want := []Hunk{{Range{0, 1}, Range{0, 1}}, {Range{1, 3}, Range{1, 4}}, {Range{3, 4}, Range{4, 5}}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
