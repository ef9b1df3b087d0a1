//go:build linux

package elfinfo

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// build runs a script beside some sources, and returns a function that gives the path of a file that it made.
func build(t *testing.T, script string) func(name string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"main.c": "int puts(const char *);\nint main(void) { return puts(TEXT); }\n",
		"lib.c":  "static int hidden(void) { return 1; }\nint offered(void) { return hidden(); }\n",
	})
	testenv.Run(t, dir, "sh", "-ec", script)
	return func(name string) string { return filepath.Join(dir, name) }
}

func TestEachDigestSeesOnlyItsOwnKindOfChange(t *testing.T) {
	path := build(t, `gcc -DTEXT='"hello"' main.c -o plain; gcc -DTEXT='"jello"' main.c -o edited
		gcc -DTEXT='"hello"' -g main.c -o debug; strip plain -o stripped; cp plain appended; echo data >> appended`)
	for name, c := range map[string]struct {
		digest    func(path string) (string, error)
		changedBy []string
	}{
		"Image": {
			func(path string) (string, error) {
				info, err := Read(path)
				return info.Image, err
			},
			[]string{"edited"},
		},
		"CodeDigest":   {func(path string) (string, error) { return CodeDigest(path), nil }, []string{"edited"}},
		"LoadedDigest": {LoadedDigest, []string{"edited", "appended"}},
		"SymbolDigest": {SymbolDigest, []string{"stripped"}},
	} {
		plain, err := c.digest(path("plain"))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{"edited", "debug", "stripped", "appended"} {
			got, err := c.digest(path(file))
			if changed := got != plain; err != nil || changed != slices.Contains(c.changedBy, file) {
				t.Errorf("%s of the %s file: changed is %v, with error %v", name, file, changed, err)
			}
		}
	}
	// The name of the source is in the file, but only among its symbols.
	for text, want := range map[string]bool{"hello": true, "main.c": false} {
		if got, err := Loads(path("plain"), text); err != nil || got != want {
			t.Errorf("Loads(%q) is %v, %v", text, got, err)
		}
	}
}

func TestLibrariesAndProgramsAreToldApart(t *testing.T) {
	path := build(t, `gcc -DTEXT='""' main.c -o app; gcc -shared -fPIC lib.c -o lib.so`)
	app, err := ReadLinkage(path("app"))
	if err != nil || app.Library || app.Static || len(app.Needed) != 1 {
		t.Errorf("the program is %+v, %v", app, err)
	}
	lib, err := ReadLinkage(path("lib.so"))
	has := func(symbols []elf.Symbol, name string) bool {
		return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	}
	if err != nil || !lib.Library || lib.Static {
		t.Errorf("the library is %+v, %v", lib, err)
	}
	if !has(lib.Exports, "offered") || has(lib.Exports, "hidden") || !has(lib.Symbols, "hidden") {
		t.Errorf("the library exports %v, of %v", lib.Exports, lib.Symbols)
	}

	isLibc := func(path string) bool { return strings.Contains(path, "/libc.so") }
	if got := Libraries(t.Context(), path("app"), path("."), os.Environ()); !slices.ContainsFunc(got, isLibc) {
		t.Errorf("the program loads %q", got)
	}
	for entry, want := range map[string]bool{"./lib.so": true, "./missing.so": false, "./lib.c": false} {
		if err := CheckPreload(t.Context(), path("app"), entry, path("."), nil); (err == nil) != want {
			t.Errorf("preloading %s: %v", entry, err)
		}
	}
}

func TestAnObjectIsTheSameAloneAndInAnArchive(t *testing.T) {
	path := build(t, "gcc -c lib.c; ar rc lib.a lib.o main.c")
	alone, err := Members(path("lib.o"))
	if err != nil || len(alone) != 1 || !slices.Equal(alone[0].Sources, []string{"lib.c"}) {
		t.Fatalf("the object is %+v, %v", alone, err)
	}
	archived, err := Members(path("lib.a"))
	if err != nil || len(archived) != 1 || archived[0].Name != "lib.o" || archived[0].Digest != alone[0].Digest {
		t.Errorf("the archive has %+v, %v", archived, err)
	}
}

func TestALinkerIsKnownByItsMark(t *testing.T) {
	for mark, want := range map[string]string{
		"Linker: Debian LLD 19.1.7":           "Debian LLD 19.1.7",
		"mold 2.4.0 (compatible with GNU ld)": "mold 2.4.0",
		"gold 1.16":                           "gold 1.16",
		"clang version 19.1.7":                "",
	} {
		if got := LinkerAmong([]string{"GCC: (GNU) 12.2.0", mark}); got != want {
			t.Errorf("%q gives %q, want %q", mark, got, want)
		}
	}
}
