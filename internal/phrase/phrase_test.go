package phrase

import (
	"math"
	"strings"
	"testing"
)

func TestPercentIsASignedChange(t *testing.T) {
	for ratio, want := range map[float64]string{
		1 / 1.3: "-23.1%", 1.3: "+30.0%", 0.9999: "0.0%", 12.5: "+1150%", math.Inf(1): "+Inf%",
	} {
		if got := Percent(ratio); got != want {
			t.Errorf("Percent(%v) = %q, want %q", ratio, got, want)
		}
	}
}

func TestOnlyOneIsSingular(t *testing.T) {
	for n, want := range []string{"0 cells", "1 cell", "2 cells"} {
		if got := Plural(n, "cell"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALongListCountsItsRestAndLeavesItsInputAlone(t *testing.T) {
	names := strings.Fields("a b c d e")
	for n, want := range []string{"", "a", "a and b", "a, b and c", "a, b, c and d", "a, b, c and 2 others"} {
		if got := List(names[:n]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := ListAll(names); got != "a, b, c, d and e" {
		t.Errorf("the whole list is %q", got)
	}
}
