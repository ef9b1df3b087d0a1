//go:build linux

package project

import (
	"strings"
	"testing"
)

func FuzzInvocation(f *testing.F) {
	f.Add("-c -o a.o -x c++ a.c -I inc -Wl,-z,now -MF a.d -lm -Xlinker")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "@") {
			t.Skip("it might read any file")
		}
		for _, arg := range parseInvocation(dir, strings.Split(line, " ")).args {
			if len(arg.words) == 0 {
				t.Error("an argument with no words")
			}
		}
	})
}

func TestInvocationsAreClassified(t *testing.T) {
	for line, want := range map[string]string{
		"-MD -MF a.c.d -include x.c -o a.o -c a.c": "compile a.c", "-x c a.txt -x none b.o": "link a.txt", "a.o -o app": "link",
		"-xHost -fp-model precise -c a.c": "compile a.c", "-J mod -c -xf95 a.txt": "compile a.txt", "-xc-header a": "other",
		"-E a.c": "other", "--version": "other", "-c pch.hpp": "other", "-r a.o": "other", "-c -x c - -o a.o": "other", "-v": "other",
	} {
		call := parseInvocation("/", strings.Fields(line))
		got := "link"
		if call.compiles {
			got = "compile"
		}
		for _, a := range call.args {
			if a.language != 0 {
				got += " " + a.words[0]
			}
		}
		if call.other {
			got = "other"
		}
		if got != want {
			t.Errorf("%s: %s, want %s", line, got, want)
		}
	}
}
