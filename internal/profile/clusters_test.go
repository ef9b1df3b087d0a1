package profile

import (
	"slices"
	"testing"
)

// evenBlocks makes blocks of 16 bytes, with IDs that are not their places.
func evenBlocks(n int) (blocks []Block) {
	for i := range n {
		blocks = append(blocks, Block{ID: 10 * i, Offset: uint64(16 * i), Size: 16, CanFallThrough: i < n-1})
	}
	return blocks
}

func layOut(t *testing.T, fdata string, blocks BlockMap, code CodeMap) BlockOrder {
	t.Helper()
	edges, err := ParseFdata(fdata)
	if err != nil {
		t.Fatal(err)
	}
	return NewLayout(edges, blocks, code)
}

func TestBlocksFollowTheirMostFrequentJump(t *testing.T) {
	padded := evenBlocks(3)
	padded[1].Size = 8
	for name, c := range map[string]struct {
		blocks           []Block
		fdata, want      string
		reordered, split bool
	}{
		"a rare arm goes last":         {evenBlocks(4), "1 f e 1 f 10 0 1\n1 f e 1 f 20 0 99\n1 f 1e 1 f 30 0 1\n1 f 2e 1 f 30 0 99\n", "0 20 30 10", true, false},
		"an unused arm is left out":    {evenBlocks(3), "1 f e 1 f 20 0 5\n", "0 20", false, true},
		"uncounted fall-throughs":      {evenBlocks(4), "1 f e 1 f 10 0 5\n", "0 10 20 30", false, false},
		"a target in padding":          {padded, "1 f e 1 f 1a 0 5\n", "0 20", false, true},
		"two branches in a block":      {evenBlocks(3), "1 f 8 1 f a 0 5\n1 f a 1 f 20 0 5\n", "0 20", false, true},
		"the entry stays before loops": {evenBlocks(3), "1 f e 1 f 20 0 1\n1 f 2e 1 f 10 0 99\n1 f 1e 1 f 20 0 98\n", "0 20 10", true, false},
	} {
		layout := layOut(
			t,
			"0 [unknown] 0 1 f 0 0 1\n"+c.fdata,
			BlockMap{0x100: c.blocks},
			CodeMap{{"alias", 0x100, 64}, {"f", 0x100, 64}},
		)
		if got, want := layout.ClusterFile(), "!alias/f\n!!"+c.want+"\n"; got != want ||
			layout[0].Reordered != c.reordered ||
			layout[0].Split != c.split {
			t.Errorf("%s: %+v; want %q", name, layout, want)
		}
	}
}

func TestFunctionsFollowTheirCallers(t *testing.T) {
	code := CodeMap{
		{"leaf", 0x100, 32},
		{"idle", 0x200, 32},
		{"rare", 0x300, 32},
		{"main", 0x400, 32},
		{"twin", 0x500, 32},
		{"twin", 0x600, 32},
	}
	blocks := BlockMap{}
	for _, s := range code {
		blocks[s.Address] = evenBlocks(2)
	}
	layout := layOut(
		t,
		"1 main 4 1 rare 0 0 1\n1 main 8 1 leaf 0 0 900\n1 main 9 1 twin/1 0 0 5\n1 twin/1 e 1 twin/1 10 0 5\n",
		blocks,
		code,
	)
	if got, want := layout.Order(), (Order{"main", "leaf", "rare"}); !slices.Equal(got, want) {
		t.Errorf("order %v, want %v", got, want)
	}
	if got := layout.ClusterFile(); got != "" {
		t.Errorf("functions with no counts inside were split:\n%s", got)
	}
	if merged := layout.Merge(BlockOrder{{Names: []string{"leaf"}}, {Names: []string{"new"}}}); len(merged) != 4 {
		t.Errorf("merged into %+v; want each name once", merged)
	}
}

func TestBlockMapsOfOldAndNewLLVM(t *testing.T) {
	const entries = `[{"ID":3,"Offset":4,"Size":5,"CanFallThrough":true}]`
	for _, function := range []string{`"BB entries":` + entries, `"BB Ranges":[{"Base Address":16,"BB Entries":` + entries + `}]`} {
		m, err := ParseBlockMap([]byte(`[{"BBAddrMap":[{"Function":{"At":16,` + function + `}}]}]`))
		if err != nil || !slices.Equal(m[16], []Block{{3, 4, 5, true}}) {
			t.Errorf("%s: %v, %v", function, m, err)
		}
	}
}
