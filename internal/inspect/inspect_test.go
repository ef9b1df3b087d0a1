package inspect

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

var sources = map[string]string{
	"main.c": `int step(int);
int main(int argc, char **argv) { int n = 0; for (int i = 0; i < 9999; i++) n += step(i * argc); return n == 1; }
`,
	"step.c": `int puts(const char *);
int count = 1;
__attribute__((visibility("hidden"))) int secret(int x) { return x / 2; }
static __attribute__((noinline)) int odd(int x) { if (x < 0) puts("negative"); return 3 * x + count; }
int step(int x) { return x % 2 ? odd(x) : secret(x); }
`,
	"hooks.in": `static volatile int mcount;
__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *f, void *from) { mcount++; }
`,
	"start.s": ".globl main\n.type main,@function\nmain: xor %eax,%eax\nret\n.size main,3\n.section .note.GNU-stack,\"\"\n",
}

// build runs a script that makes the file "out", and gives its path.
func build(t testing.TB, script string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, sources)
	testenv.Run(t, dir, "sh", "-ec", script)
	return filepath.Join(dir, "out")
}

// facts spells an inspection as words such as "lto=yes", with "?" for cannot tell.
func facts(found results.Inspection) []string {
	words := []string{
		strings.ReplaceAll(string(found.Kind), " ", "-"),
		fmt.Sprint(found.Bits),
		found.Architecture,
		fmt.Sprint("objects=", found.Objects),
		"exports=" + strings.Join(found.Exports, ","),
		"libraries=" + strings.Join(found.Libraries, ","),
	}
	for name, f := range map[string]results.Fact{
		"static": found.Static, "pie": found.PIE, "stripped": found.Stripped, "debug": found.DebugInfo,
		"lto": found.LTO, "pgo": found.PGO, "bolt": found.BOLT, "instrumented": found.Instrumented,
	} {
		words = append(words, name+"="+strings.Replace(string(f.Answer), string(results.CannotTell), "?", 1))
	}
	records := slices.Concat(found.Flags, found.Compilers, []string{found.Linker})
	return append(words, strings.Fields(strings.Join(records, " "))...)
}

func expect(t *testing.T, prelude string, cases map[string]string) {
	for script, want := range cases {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			found, err := File(build(t, prelude+"\n"+script))
			if err != nil {
				t.Fatal(err)
			}
			for word := range strings.FieldsSeq(want) {
				if !slices.Contains(facts(found), word) {
					t.Errorf("want %s of %q", word, facts(found))
				}
			}
		})
	}
}

// eitherCompiler holds what is true of both compilers' output.
var eitherCompiler = map[string]string{
	"$CC *.c -o out":                       "executable 64 static=no pie=yes stripped=no debug=no lto=? pgo=? bolt=no instrumented=no libraries=libc.so.6",
	"$CC $RECORD *.c -o out":               "debug=yes lto=no pgo=no -O2",
	"$CC $RECORD -gz -gdwarf-4 *.c -o out": "lto=no pgo=no -O2",
	"$CC -no-pie -s *.c -o out":            "executable pie=no stripped=yes lto=? instrumented=? bolt=no",
	"$CC -static *.c -o out":               "executable static=yes pie=no libraries= lto=? instrumented=no",
	"$CC -static-pie -s *.c -o out":        "executable static=yes pie=yes stripped=yes",
	"$CC -shared -fPIC step.c -o out":      "shared-library static=no pie=no exports=count,step",
	"$CC -c step.c -o out":                 "object static= lto=no pgo=? instrumented=no exports=count,step",
	"$CC $RECORD -c step.c -o out":         "object pgo=no -O2",
	"$CC -flto -c step.c -o out":           "64 lto=yes pgo=no exports=count,step",

	// Flags that cover only some of the code, or are undone, prove nothing.
	"$CC -flto -c step.c; $CC $RECORD -c main.c; $CC -flto main.o step.o -o out": "pgo=?",
	"$CC -c step.c; $CC $RECORD main.c step.o -o out":                            "lto=? pgo=?",
	"$CC $RECORD -c main.c; $CC -c step.c; ld -r main.o step.o -o out":           "object pgo=?",
	"$CC $RECORD -flto -fno-lto *.c -o out":                                      "lto=no",
	"$CC -fPIC -c *.c; ld -r main.o step.o -o both.o; $CC -shared both.o -o out": "lto=?",
	"$CC start.s -o out": "lto=? pgo=?",
	"$CC -g *.c -o app; objcopy --only-keep-debug app out":                            "file-of-debug-information static= debug=yes",
	"$CC -fprofile-generate *.c -o out":                                               "instrumented=yes",
	"$CC -fprofile-generate -static -s *.c -o out":                                    "instrumented=yes stripped=yes",
	"$CC -fprofile-generate -shared -fPIC step.c -o out":                              "instrumented=yes",
	"$CC -fprofile-generate -flto -c step.c -o out":                                   "instrumented=yes",
	"$CC --coverage *.c -o out":                                                       "instrumented=yes",
	"$CC --coverage -c step.c -o out":                                                 "instrumented=yes",
	"$CC --coverage -flto -c step.c -o out":                                           "instrumented=yes",
	"$CC *.c -x c hooks.in -o out":                                                    "instrumented=?",
	"$CC $RECORD -finstrument-functions *.c -x c hooks.in -o out":                     "instrumented=yes",
	"$CC -pg -static *.c -o out":                                                      "instrumented=yes",
	"$CC -pg *.c -o out":                                                              "instrumented=yes",
	"$CC -pg -flto -c step.c -o out":                                                  "instrumented=yes",
	"$CC -finstrument-functions -flto -c step.c -o out":                               "instrumented=yes",
	"$CC -fsanitize=address -s *.c -o out":                                            "instrumented=yes",
	"$CC -fsanitize=undefined -c step.c -o out":                                       "instrumented=yes",
	"$CC -c *.c; ar rc out main.o step.o":                                             "archive objects=2 lto=no exports=count,main,step",
	"$CC -c main.c; $CC -flto -c step.c -o a-name-of-many-letters.o; ar rcS out *.o":  "archive objects=2 lto=yes exports=count,main,step",
	"mkdir d; cd d; $CC -c ../*.c; cd ..; ar rcT out d/*.o":                           "thin-archive objects=2 exports=count,main,step",
	"$CC -c *.c; ar rc inner.a step.o; ar rcT out main.o inner.a":                     "thin-archive objects=2 exports=count,main,step",
	"$CC -c main.c; $CC -fprofile-generate -c step.c; ar rc out main.o step.o main.c": "objects=2 instrumented=yes",
}

func TestGCC(t *testing.T) {
	const prelude = "CC='gcc -O2' RECORD=-g"
	expect(t, prelude, eitherCompiler)
	const train = "$CC -fprofile-generate *.c -o out; ./out; "
	expect(t, prelude, map[string]string{
		"$CC -flto *.c -o out":                    "lto=yes GCC:",
		"$CC -flto -g *.c -o out; strip -x out":   "stripped=no instrumented=?",
		"$CC -frecord-gcc-switches -s *.c -o out": "-O2 pgo=?",
		// Another compiler's flags are not understood.
		"$CC -g -S *.c; sed -i 's/GNU C[^ ]* /Other 1 -ipo -prof-use /' *.s; $CC main.s step.s -o out": "lto=? pgo=? -ipo",
		// The IR is there, and the link ignored it.
		"$CC -g -flto -ffat-lto-objects -c *.c; $CC -fno-lto *.o -o out":  "lto=?",
		train + "$CC -g -fprofile-use *.c -o out":                         "pgo=? -fprofile-use instrumented=no",
		train + "$CC -g -fprofile-use=. *.c -o out":                       "pgo=?",
		"$CC -g -fprofile-use -w *.c -o out":                              "pgo=?",
		train + "$CC -flto -fprofile-use -c step.c -o out":                "pgo=?",
		train + "$CC -flto -fprofile-use -c *.c; $CC -g -flto *.o -o out": "lto=yes pgo=?",
		"$CC -fsanitize=thread -flto -c step.c -o out":                    "instrumented=?",
		"$CC -fprofile-generate *.c -o out; strip -x out":                 "instrumented=yes",
		"$CC -fprofile-generate -Wl,-x *.c -o out":                        "instrumented=yes",
		"cp $(gcc -print-file-name=libgcov.a) out":                        "instrumented=?",
		"echo '__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *f, void *g) {}' >> step.c; " +
			"$CC -finstrument-functions -shared -fPIC step.c -o out": "instrumented=?",
		"ar rc out": "archive objects=0 lto=?",
		"cp $(gcc -print-file-name=libc.so.6) out": "shared-library",
		"cp $(gcc -print-file-name=libc.a) out":    "archive lto=no",
	})
}

func TestClang(t *testing.T) {
	testenv.Need(t, "clang-19", "ld.lld-19", "llvm-profdata-19", "llvm-ar-19")
	const prelude = "CC='clang-19 -O2 -fuse-ld=lld -w' RECORD='-g -grecord-command-line'"
	expect(t, prelude, eitherCompiler)
	const train = "$CC -fprofile-generate *.c -o out; ./out; llvm-profdata-19 merge *.profraw -o p; "
	expect(t, prelude, map[string]string{
		"$CC -flto *.c -o out":                                                  "lto=yes LLD clang",
		"$CC -flto=thin -frecord-command-line -s *.c -o out":                    "lto=yes",
		"$CC -flto=thin -g -frecord-command-line -c step.c -o out":              "LLVM-bitcode-object debug=yes -flto=thin clang",
		"$CC -flto -ffat-lto-objects -c step.c -o out":                          "object lto=yes",
		"$CC -flto -c step.c -o out":                                            "instrumented=no",
		"$CC -fsanitize=thread -flto -c step.c -o out":                          "instrumented=yes",
		"$CC -fxray-instrument -flto -c step.c -o out":                          "instrumented=yes",
		"$CC -fxray-instrument -fxray-instruction-threshold=1 -c step.c -o out": "instrumented=yes",
		"$CC -c *.c; llvm-ar-19 --format=bsd rc out *.o":                        "objects=2 exports=count,main,step",
		"$CC --target=armv7a-linux-gnueabihf -flto -c step.c -o out":            "32 armv7",
		"$CC --target=powerpc64-linux-gnu -c step.c -o out":                     "64",
		"$CC --target=aarch64-linux-gnu -c step.c -o out":                       "64 aarch64",
		train + "$CC -fprofile-use=p -c step.c -o out":                          "pgo=yes",
		train + "$CC -fprofile-use=p -flto -c step.c -o out":                    "pgo=yes instrumented=no",
		train + "$CC -fprofile-use=p $RECORD *.c -o out":                        "pgo=yes instrumented=no",
		train + "$CC -fprofile-use=p *.c -o out":                                "pgo=?",
		// The flags of +csspgo, which few hosts can train.
		"echo 'main:1:1' > p; $CC -fpseudo-probe-for-profiling -fprofile-sample-use=p $RECORD *.c -o out": "pgo=yes instrumented=no",
		"$CC -fpseudo-probe-for-profiling $RECORD *.c -o out":                                             "pgo=no instrumented=no",
	})
}

func Test32Bits(t *testing.T) {
	if !filepath.IsAbs(testenv.Run(t, "", "gcc", "-print-file-name=32/libgcc.a")) {
		testenv.Lacks(t, "gcc's 32-bit libraries")
	}
	expect(t, "CC='gcc -m32 -O2'", map[string]string{
		"$CC -g *.c -o out":                           "executable 32 i386 pie=yes static=no lto=no libraries=libc.so.6",
		"$CC -static-pie -flto *.c -o out":            "executable 32 pie=yes static=yes lto=yes",
		"$CC -shared -fPIC step.c -o out":             "shared-library 32 exports=count,step",
		"$CC -c main.c; gcc -c step.c; ar rc out *.o": "archive 0",
	})
}

// samples returns a file of each format.
func samples(t testing.TB) (files [][]byte) {
	scripts := []string{"gcc -O2 -g *.c -o out", "gcc -flto -c step.c -o out", "gcc -c *.c; ar rc out *.o"}
	// Without clang there is one format fewer.
	scripts = append(scripts, "clang-19 -O2 -g -flto -c step.c -o out || gcc -c step.c -o out")
	for _, script := range scripts {
		data, err := os.ReadFile(build(t, script))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, data)
	}
	return files
}

func inspectBytes(data []byte, dir string) (results.Inspection, error) {
	return inspect(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), dir)
}

func TestEveryTruncationIsAnError(t *testing.T) {
	for _, data := range samples(t) {
		// The first 8 bytes of an archive are an empty one.
		for n := 9; n < len(data)-1; n++ {
			_, err := inspectBytes(data[:n], "")
			if err == nil || !strings.Contains(err.Error(), "damaged or truncated") {
				t.Fatalf("%d of %d bytes of %q: %v", n, len(data), data[:8], err)
			}
		}
	}
}

func TestHugeAndOddFilesAreRefusedUnread(t *testing.T) {
	object := samples(t)[1]
	table := binary.LittleEndian.Uint64(object[0x28:])
	// With a count of 0, the first section header holds the count.
	endless := slices.Clone(object)
	binary.LittleEndian.PutUint16(endless[0x3c:], 0)
	binary.LittleEndian.PutUint64(endless[table+32:], 1<<29)
	for want, start := range map[string][]byte{
		"no known format": nil, "implausibly large": endless, "at most 256 MiB": []byte("BC\xc0\xde"), "no member starts at byte 8": []byte("!<arch>\n"),
	} {
		path := filepath.Join(t.TempDir(), "huge")
		if err := cmp.Or(os.WriteFile(path, start, 0o644), os.Truncate(path, 64<<30)); err != nil {
			t.Fatal(err)
		}
		if _, err := File(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o644); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{pipe: "not a regular file", build(t, "gcc -c step.c; ar rcT out step.o; rm step.o"): "member step.o: no such file"} {
		if _, err := File(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzInspect(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		if bytes.HasPrefix(data, []byte("!<thin>")) {
			t.Skip("its members could be any files of this host")
		}
		found, err := inspectBytes(data, dir)
		if err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		}
		for _, f := range []results.Fact{found.Stripped, found.DebugInfo, found.LTO, found.PGO, found.BOLT, found.Instrumented} {
			if err == nil && (f.Answer == "" || f.Evidence.Kind == 0) {
				t.Fatalf("a question is unanswered in %+v", found)
			}
		}
	})
}
