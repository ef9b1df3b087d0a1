//go:build linux

package explain

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/internal/profile"
)

func TestJumpsAndTheirTargetsShareALabel(t *testing.T) {
	lines := parseDisassembly(`
0000000000001140 <sum>:
    1140:	jle    1150 <sum+0x10>
    1142:	add    0x2ed8(%rip),%eax        # 4020 <table+0x10>
    1148:	jne    1142 <sum+0x2>
    114a:	b.ne	1142 <sum+0x2>  // b.any
    114e:	js     1040 <sum.cold+0x4>
    1150:	call   1030 <memcpy>
    1155:	adrp	x0, 1000 <_init+0x8>
`, 0x1159, profile.SourceName)
	var got []string
	for _, line := range lines {
		got = append(got, line.Label+"|"+line.Text+"|"+line.Jump)
	}
	want := []string{
		"|jle L3|L3", "L2|add 0x2ed8(%rip),%eax|", "|jne L2|L2", "|b.ne L2|L2", "|js L1|L1", "L3|call memcpy|",
		"|adrp x0, .-341|",
	}
	if !slices.Equal(got, want) || lines[1].end != 0x1148 || lines[6].end != 0x1159 {
		t.Errorf("got %q in %+v", got, lines)
	}
}
