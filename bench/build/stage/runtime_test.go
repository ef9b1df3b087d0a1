//go:build linux

package stage

import (
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// Debian has the C library's headers for -m32 in one package, and the link to the kernel's headers in another.
func TestRuntimesCompileWithoutTheKernelsHeaders(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"asm/errno.h":   "#error the kernel's headers are missing\n",
		"first_call.c":  firstCallRuntime,
		"save_counts.c": saveCountsRuntime,
	})
	testenv.Run(t, dir, "gcc", "-fsyntax-only", "-w", "-I.", "first_call.c", "save_counts.c")
}
