package reporters

import "testing"

func TestAListingHasLabelsAndMarksWhatIsHot(t *testing.T) {
	const want = `gcc/O1                                           gcc/O2
10      L1: call sort                          | 10 62%* L1: div %esi
11  1%      jne L1                               11  1%      jne L1
                                               |             js L7 (not shown)
            …                                                …`
	if got := newListing(sampleFlames("sort")[0]).sideBySide(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
