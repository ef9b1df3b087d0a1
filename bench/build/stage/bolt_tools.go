//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	profiles "github.com/optbench/optbench/internal/profile"
)

const (
	emitRelocations        = "-Wl,--emit-relocs"
	instrumentationRuntime = "libbolt_rt_instr.a"
	hugifyRuntime          = "libbolt_rt_hugify.a"
	// oldestBolt is the first version whose options and runtime are known to work.
	oldestBolt = 16
	// firstWithComputedGotos is the first version that handles every function with a computed goto.
	firstWithComputedGotos = 20
)

// boltTools is one installation of BOLT.
type boltTools struct {
	// path is the path of llvm-bolt, without symbolic links.
	path  string
	major int
}

func (b boltTools) sibling(name string) string { return filepath.Join(filepath.Dir(b.path), name) }

// runtime returns the path at which BOLT looks for one of its libraries.
func (b boltTools) runtime(name string) string { return b.sibling(filepath.Join("..", "lib", name)) }

// findBolt returns BOLT of a major version, with the named runtimes. Version 0
// means clang's own version or, with gcc, the newest version that has the runtimes.
func findBolt(ctx context.Context, c *cell, r driver.Recipe, major int, runtimes ...string) (boltTools, error) {
	if len(c.Toolchain.Exec) > 0 || driver.HasPrefix(slices.Concat(r.Project, r.Flags), "-m32", "-mx32") {
		return boltTools{}, toolchain.Skip("BOLT works only on this host's own 64-bit programs")
	}
	names := append(toolchain.Versioned("llvm-bolt"), "llvm-bolt")
	if c.Toolchain.Family == toolchain.Clang {
		if compiler, err := filepath.EvalSymlinks(c.Toolchain.Driver); err == nil {
			names = append(names, filepath.Join(filepath.Dir(compiler), "llvm-bolt"))
		}
		if major == 0 {
			major = c.Toolchain.Major
		}
	}
	if major != 0 && major < oldestBolt {
		return boltTools{}, toolchain.Skip("BOLT %d is too old; this needs LLVM %d or later", major, oldestBolt)
	}
	var found []boltTools
	for _, name := range names {
		b, ok := identifyBolt(ctx, c, name)
		isWanted := major == 0 || b.major == major
		if ok && isWanted && b.major >= oldestBolt {
			found = append(found, b)
		}
	}
	slices.SortStableFunc(found, func(a, b boltTools) int { return b.major - a.major })
	for _, b := range found {
		if !slices.ContainsFunc(runtimes, func(name string) bool { return !c.IsFile(b.runtime(name)) }) {
			return b, nil
		}
	}
	switch {
	case len(found) > 0:
		return boltTools{}, toolchain.Skip("BOLT %d lacks its runtime; install the package libbolt-%[1]d-dev",
			found[0].major)
	case major == 0:
		return boltTools{}, toolchain.Skip(
			"llvm-bolt is not installed; install the packages bolt-19 and libbolt-19-dev",
		)
	}
	return boltTools{}, toolchain.Skip(
		"llvm-bolt %d is not installed; install the packages bolt-%[1]d and libbolt-%[1]d-dev",
		major,
	)
}

func identifyBolt(ctx context.Context, c *cell, name string) (b boltTools, ok bool) {
	path, err := exec.LookPath(name)
	if err == nil {
		b.path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return b, false
	}
	text, _ := c.Toolchain.Once(b.path+" --version", func() (string, error) {
		return toolchain.Query(ctx, b.path, "--version")
	})
	b.major = toolchain.MajorVersion(text)
	return b, b.major > 0
}

// addFixedAddresses makes the program position-dependent, unless the user's
// flags say otherwise. In position-independent code BOLT follows no computed
// goto and only some jump tables, so it would leave an interpreter's loop alone.
func addFixedAddresses(r *draft) {
	own := slices.Concat(r.AllOwn(), r.Libs, r.Plain)
	if !driver.HasPrefix(own, "-fPI", "-fpic", "-fpie", "-pie", "-static-pie") {
		r.add("-fno-pie", "-no-pie")
	}
}

// boltComplaint matches a line that says why BOLT gave up.
var boltComplaint = regexp.MustCompile(`(?m)^(?:.*BOLT-ERROR: |LLVM ERROR: |llvm-bolt: |perf2bolt: )(.*)$`)

// explainBolt makes BOLT's last complaint the reason for its failure. BOLT also
// prints an error when it skips a function and goes on, so such lines are ignored.
func explainBolt(err error) error {
	if f, ok := errors.AsType[*workload.Failure](err); ok {
		for _, m := range boltComplaint.FindAllStringSubmatch(f.Log, -1) {
			if !strings.HasSuffix(m[1], "Skipping.") && !strings.HasPrefix(m[1], "Did you mean") {
				f.Reason = m[1]
			}
		}
		if strings.Contains(f.Log, "unsupported CFI opcode") && thisBoltHost().isArm {
			// A project's own flags or the compiler's defaults may ask for signing, unseen in the flag set.
			f.Reason = "it cannot read code that signs its return addresses; add -mbranch-protection=none"
		}
	}
	return err
}

// rewrite replaces an image of a with what llvm-bolt makes of it, and returns its log.
func (b boltTools) rewrite(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	im driver.Image,
	options []string,
) (string, error) {
	if b.major < firstWithComputedGotos {
		// Older versions stop at a function with a computed goto, or move it and leave its labels behind.
		err := c.Do(step.Step{Inputs: []string{im.Path}}, func() error {
			names, err := profiles.ComputedGotos(im.Path)
			for _, name := range names {
				options = append(slices.Clip(options), "-skip-funcs="+regexp.QuoteMeta(name))
			}
			return err
		})
		if err != nil {
			return "", fmt.Errorf("%s: %w", im.Name, err)
		}
	}
	log, err := transform(ctx, c, a, im, transformation{
		command: func(in, out string) []string { return slices.Concat([]string{b.path, in, "-o", out}, options) },
		reads:   []string{b.runtime(instrumentationRuntime), b.runtime(hugifyRuntime)},
		shifter: boltShifting,
	})
	if err != nil {
		return "", fmt.Errorf("llvm-bolt %d on %s: %w", b.major, im.Name, explainBolt(err))
	}
	return log, nil
}

// boltShifting returns the option that pads the first function of BOLT's new code, which
// moves all the rest. It returns nil if the old image has no relocations, so that no function could move.
func boltShifting(before, after string) func(bytes uint64) string {
	info, errInfo := elfinfo.Read(before)
	first, errFirst := elfinfo.FirstFunction(after)
	if errInfo != nil || errFirst != nil || !info.HasSection(".rela.text") {
		return nil
	}
	return func(bytes uint64) string {
		return fmt.Sprintf("-pad-funcs=%s(/.*)?:%d", regexp.QuoteMeta(first), bytes)
	}
}

// fdataFile is where the profile of the n-th image goes.
func fdataFile(c *cell, n int) string {
	return filepath.Join(c.Out, fmt.Sprintf("bolt-%d.fdata", n))
}

// writeSampled writes an image's profile from its branch records or, if there are none, from its sampled
// addresses. With neither, the file is empty.
func (b boltTools) writeSampled(
	ctx context.Context,
	c *cell,
	im driver.Image,
	samples []*profiles.Samples,
	fdata string,
) error {
	branches, errBranches := profiles.AggregatedBranches(im.Path, samples...)
	addresses, errAddresses := profiles.SampledFdata(im.Path, samples...)
	if err := errors.Join(errBranches, errAddresses); err != nil {
		return err
	}
	if branches == "" {
		return c.Write(fdata, addresses)
	}
	aggregated := fdata + ".branches"
	if err := c.Write(aggregated, branches); err != nil {
		return err
	}
	_, _, err := c.Run(ctx, b.aggregate(im.Path, aggregated, fdata)...)
	return explainBolt(err)
}

// aggregate returns the command that turns counts of branches into a profile, as perf2bolt would.
func (b boltTools) aggregate(binary, branches, fdata string) []string {
	return []string{b.path, binary, "-aggregate-only", "-pa", "-p", branches, "-o", fdata}
}
