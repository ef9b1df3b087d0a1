package cpulist

import "testing"

func TestListsAreSortedAndFolded(t *testing.T) {
	for text, want := range map[string]string{"3": "3", "8, 0-2,1": "0-2,8", "1,2,4": "1-2,4"} {
		if list, err := Parse(text); err != nil || Format(list) != want {
			t.Errorf("%q: %v, %v; want %s", text, list, err, want)
		}
	}
	for _, text := range []string{"", "3-1", "-1", "a", "0-999999999999"} {
		if list, err := Parse(text); err == nil {
			t.Errorf("%q: accepted as %v", text, list)
		}
	}
}
