//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// projectsVariable names the folder that holds the projects' source archives.
const projectsVariable = "OPTBENCH_PROJECTS"

// A project is a real program with its own build system.
type project struct {
	// name is that of its Debian source package.
	name string
	// build is a shell command, which may use $JOBS.
	build, binary string
	// args keep the program busy for 20 to 50 ms, on the file named input.
	args  string
	input func() string
	// hotSource is a file whose code runs for much of that time.
	hotSource string
}

var (
	lua = project{
		name:      "lua5.4",
		build:     "make -j $JOBS linux",
		binary:    "src/lua",
		args:      "input",
		input:     func() string { return luaScript },
		hotSource: "src/ltable.c",
	}
	lz4 = project{
		name:      "lz4",
		build:     "make -j $JOBS -C programs lz4-release",
		binary:    "programs/lz4",
		args:      "-9 -c input",
		input:     func() string { return generateText(1_200_000) },
		hotSource: "lib/lz4hc.c",
	}
	brotli = project{
		name:      "brotli",
		build:     "cmake -S . -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out -j $JOBS --target brotli",
		binary:    "out/brotli",
		args:      "-q 5 -c input",
		input:     func() string { return generateText(1_600_000) },
		hotSource: "c/enc/backward_references.c",
	}
	libdeflate = project{
		name:   "libdeflate",
		build:  "make -j $JOBS gzip",
		binary: "gzip",
		args:   "-6 -c input",
		input:  func() string { return generateText(3_000_000) },
	}
	projects = []project{lua, lz4, brotli}
)

// luaIterations is how often luaScript repeats its work, unless told otherwise.
const luaIterations = 1000

// luaScript repeats the same work, and prints the same for any count of
// repetitions. It takes that count from package.cpath if that is a number, since
// both a compiler flag and the environment can set it in an unedited Lua.
var luaScript = `local function work()
  local numbers, words, x = {}, {}, 1
  for i = 1, 100 do
    x = (x * 1103515245 + 12345) % 2147483648
    numbers[i] = x % 1000
  end
  table.sort(numbers, function(a, b) return a > b end)
  for i = 1, 20 do words[i] = string.format("%d:%x", i, numbers[i]) end
  return (table.concat(words, " "):gsub("%d+:", ""))
end
local result
for _ = 1, tonumber(package.cpath) or ` + strconv.Itoa(luaIterations) + ` do result = work() end
print(result)
`

// generateText gives the same text each time, whose words are as uneven in frequency as a language's.
func generateText(size int) string {
	random := rand.New(rand.NewPCG(1, 2))
	words := make([]string, 5000)
	for i := range words {
		letters := make([]byte, 2+random.IntN(8))
		for j := range letters {
			letters[j] = byte('a' + random.IntN(26))
		}
		words[i] = string(letters) + " "
	}
	rank := rand.NewZipf(random, 1.1, 2, uint64(len(words)-1))
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(words[rank.Uint64()])
	}
	return text.String()
}

// otherInput gives one to train on, which is of the same kind as the measured one.
func (p project) otherInput() string {
	text := p.input()
	if text == luaScript {
		return strings.NewReplacer("1, 100 do", "1, 60 do", "{}, {}, 1", "{}, {}, 7", "a > b", "a < b").Replace(text)
	}
	// The same words backwards match otherwise.
	letters := []byte(text[:len(text)/2])
	slices.Reverse(letters)
	return string(letters)
}

// unpack puts the project in dir as its authors released it, without Debian's patches, and adds its input.
func (p project) unpack(dir string) {
	check(os.MkdirAll(dir, 0o777))
	run(dir, "tar", "--extract", "--strip-components=1", "--file", p.archive())
	write(dir, "input", p.input())
}

// archive gives the path of the project's release, and fetches it if need be.
func (p project) archive() string {
	dir := os.Getenv(projectsVariable)
	if dir == "" {
		dir = filepath.Join(must(os.UserCacheDir()), "optbench-projects")
	}
	dir = must(filepath.Abs(dir))
	pattern := filepath.Join(dir, p.name+"_*.orig.tar.*z")
	if len(must(filepath.Glob(pattern))) == 0 {
		p.fetch(dir)
	}
	found := must(filepath.Glob(pattern))
	if len(found) == 0 {
		log.Fatalf("apt-get source %s left no %s", p.name, pattern)
	}
	return found[0]
}

func (p project) fetch(dir string) {
	check(os.MkdirAll(dir, 0o777))
	cmd := exec.CommandContext(context.Background(), "apt-get", "source", "--download-only", p.name)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("cannot fetch %s: %v\n%s"+
			"apt needs a deb-src entry in its sources, and then `apt-get update`. "+
			"Or set %s to a folder that holds %[1]s_VERSION.orig.tar.gz.", p.name, err, out, projectsVariable)
	}
}

// workload gives the project's entry in a matrix, for its copy in dir.
func (p project) workload(dir string) string {
	return fmt.Sprintf("{dir: %q, build: %q, binary: %s, run: $BIN %s}", dir, p.build, p.binary, p.args)
}

// buildByHand builds the copy in dir with as many jobs as optbench uses, and gives the seconds that it took.
func (p project) buildByHand(dir string) float64 {
	return run(dir, "env", "JOBS="+strconv.Itoa(runtime.NumCPU()), "sh", "-c", p.build).seconds
}
