package elfinfo

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func header(name string, size int) string { return fmt.Sprintf("%-48s%-10d`\n", name, size) }

func member(name, content string) string {
	return header(name, len(content)) + content + strings.Repeat("\n", len(content)%2)
}

// listArchive spells each entry as "name=content", or as "name@within" in a thin archive.
func listArchive(archive string) (list []string, err error) {
	entries, err := Entries(io.NewSectionReader(strings.NewReader(archive), 0, int64(len(archive))))
	for _, e := range entries {
		if e.Content == nil {
			list = append(list, fmt.Sprint(e.Name, "@", e.Within))
			continue
		}
		content, _ := io.ReadAll(e.Content)
		list = append(list, e.Name+"="+string(content))
	}
	return list, err
}

func TestEveryKindOfArchiveNamesItsMembers(t *testing.T) {
	names := member("//", "first-long-name.o/\ndir/inner.a/\n")
	for kind, c := range map[string]struct {
		archive string
		want    []string
	}{
		"empty": {ArchiveMagic, nil},
		"GNU": {
			ArchiveMagic + names + member("a.o/", "odd") + member("/0", "even"),
			[]string{"a.o=odd", "first-long-name.o=even"},
		},
		"BSD": {ArchiveMagic + member("#1/8", "long.o\x00\x00code"), []string{"long.o=code"}},
		"thin": {
			ThinArchiveMagic + names + header("/0", 99) + header("/19:68", 99),
			[]string{"first-long-name.o@0", "dir/inner.a@68"},
		},
	} {
		if got, err := listArchive(c.archive); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", kind, got, err, c.want)
		}
	}
}

func TestADamagedArchiveIsRefused(t *testing.T) {
	for want, members := range map[string]string{
		"ends after the file does":          header("a.o/", 9) + "short",
		"no member starts at byte 8":        header("a.o/", 0)[:30],
		"at byte 8 has no name":             member("/40", "code"),
		"index names a member at byte 4096": member("/", "\x00\x00\x00\x01\x00\x00\x10\x00f\x00"),
	} {
		if _, err := listArchive(ArchiveMagic + members); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
