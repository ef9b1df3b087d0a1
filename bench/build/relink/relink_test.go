package relink

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestAReplayedCommandHasNoOutputPluginOrResponseFile(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"more": "b.o --trace 'c d.o'"})
	command := strings.Fields("ld -plugin lto.so -plugin-opt=x -o app a.o @more -Map app.map --gc-sections")
	want := []string{"ld", "a.o", "b.o", "c d.o", "--gc-sections"}
	if got := replayable(dir, command); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRunTimePathsAreNotMirrored(t *testing.T) {
	m := mirror{root: "/build", dir: "/mirror"}
	command := strings.Fields("ld /build/a.o /builder/b.o -L/build -rpath /build/lib -rpath=/build/x /build/c.o")
	want := strings.Fields("/mirror/a.o /builder/b.o -L/mirror -rpath /build/lib -rpath=/build/x /mirror/c.o")
	if got := m.arguments(Record{Command: command}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLibrariesAreFoundAsTheLinkerFindsThem(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"lib/libz.a": "", "lib/libz.so": ""})
	search := newLibrarySearch(dir, joinLibraryOptions([]string{"-L", "lib"}))
	for _, step := range []struct{ option, want string }{
		{"--push-state", "libz.so"},
		{"-Bstatic", "libz.a"},
		{"--pop-state", "libz.so"},
	} {
		search.follow(step.option)
		if got := search.find("z"); got != filepath.Join(dir, "lib", step.want) {
			t.Errorf("after %s: got %s, want %s", step.option, got, step.want)
		}
	}
}

func TestAWrittenArchiveIsReadBack(t *testing.T) {
	members := []member{{"odd.o", []byte("123")}, {"a-name-of-more-than-sixteen-bytes.o", []byte("4567")}}
	data, err := writeArchive(members, [][]string{{"f"}, {"g", "h"}})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "lib.a")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	got, err := readArchive(path, mirror{})
	isSame := func(a, b member) bool { return a.name == b.name && bytes.Equal(a.data, b.data) }
	if err != nil || !slices.EqualFunc(got, members, isSame) {
		t.Errorf("got %q and %v, want %q", got, err, members)
	}
}

const (
	functionSize      = 1000
	functionAlignment = 16
)

// surveyOf returns the survey of a link that has a spacer, followed by a function in a section of each name.
func surveyOf(names ...string) survey {
	const start = 0x1000
	spacer := &section{spacer: true, code: true}
	pieces := []piece{{section: spacer, address: start, size: spacerSize, alignment: 1}}
	for _, name := range names {
		pieces = append(pieces, piece{
			section:   &section{name: name, identity: name, code: true},
			address:   roundUp(pieces[len(pieces)-1].end(), functionAlignment),
			size:      functionSize,
			alignment: functionAlignment,
		})
	}
	return survey{outputs: []output{{code: true, pieces: pieces}}}
}

// place does what a linker does with padded sections. It returns the address of each function, and the bytes added.
func place(s survey, rules planRules, layout Layout) (addresses []uint64, growth uint64) {
	pads := newPlan(s, rules).padding(layout)
	pieces := s.outputs[0].pieces
	end := pieces[0].address
	for _, p := range pieces {
		address := roundUp(end, p.alignment)
		end = address + p.size + pads[p.section]
		if !p.isSpacer() {
			addresses = append(addresses, address)
		}
	}
	return addresses, end - pieces[len(pieces)-1].end()
}

func TestFourLayoutsGiveEachFunctionEachOffsetInACacheLine(t *testing.T) {
	s := surveyOf(".text.a", ".text.b", ".text.c")
	offsets := make([][]uint64, 3)
	for number := range 4 {
		addresses, growth := place(s, planRules{}, Layout{Seed: 7, Number: number})
		if growth%pageSize != 0 {
			t.Errorf("layout %d adds %d bytes, which is not whole pages", number, growth)
		}
		for i, address := range addresses {
			offsets[i] = append(offsets[i], address%lineSize)
		}
	}
	for i, got := range offsets {
		slices.Sort(got)
		if want := []uint64{0, 16, 32, 48}; !slices.Equal(got, want) {
			t.Errorf("function %d has the offsets %d, want %d", i, got, want)
		}
	}
}

func TestCodeThatAProfileHasPlacedStaysDense(t *testing.T) {
	dense := roundUp(functionSize, functionAlignment)
	for name, c := range map[string]struct {
		survey survey
		rules  planRules
	}{
		"ordered": {surveyOf(".text.a", ".text.b"), planRules{ordered: true}},
		"hot":     {surveyOf(".text.hot.a", ".text.hot.b"), planRules{}},
	} {
		for number := range 4 {
			addresses, _ := place(c.survey, c.rules, Layout{Seed: 7, Number: number})
			if distance := addresses[1] - addresses[0]; distance != dense {
				t.Errorf("%s, layout %d: the functions are %d bytes apart, want %d", name, number, distance, dense)
			}
		}
	}
}
