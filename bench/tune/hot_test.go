//go:build linux

package tune

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/testenv"
)

func TestOnlyHotFunctionsTellBuildsApart(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("distances to other code are only blanked on x86-64")
	}
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"main.c": `#include <stdio.h>
int total;
__attribute__((noipa)) void cold(void) { __asm__(".skip " COLD ", 0x90"); }
__attribute__((noipa)) void hot(int n) { for (int i = 0; i < n; i++) total += printf("%d", i * HOT); cold(); }
int main(int n, char **v) { hot(n); }
`})
	digest := func(cold, hot string) string {
		path := filepath.Join(dir, cold+"-"+hot)
		testenv.Run(t, dir, "gcc", "-O2", `-DCOLD="`+cold+`"`, "-DHOT="+hot, "main.c", "-o", path)
		return hotCode{{"hot": true}}.digest(0, workload.Program{Path: path})
	}
	plain := digest("200", "77")
	if plain == "" || digest("5000", "77") != plain {
		t.Error("a longer cold function changed the digest")
	}
	if digest("200", "79") == plain {
		t.Error("another constant in the hot function left the digest as it was")
	}
}
