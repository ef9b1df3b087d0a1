//go:build linux

package stage

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	profiles "github.com/optbench/optbench/internal/profile"
)

const (
	emitRelocations        = "-Wl,--emit-relocs"
	instrumentationRuntime = "libbolt_rt_instr.a"
	hugifyRuntime          = "libbolt_rt_hugify.a"
	// oldestBolt is the first version whose options and runtime are known to work.
	oldestBolt = 16
)

// boltTools is one installation of BOLT.
type boltTools struct {
	// path is that of llvm-bolt, without symbolic links.
	path  string
	major int
}

func (b boltTools) sibling(name string) string { return filepath.Join(filepath.Dir(b.path), name) }

// runtime gives the path at which BOLT looks for one of its libraries.
func (b boltTools) runtime(name string) string { return b.sibling(filepath.Join("..", "lib", name)) }

// findBolt gives BOLT of a major version, with the named runtimes. Version 0
// stands for clang's own or, with gcc, the newest that has them.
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
		if b, ok := identifyBolt(ctx, c, name); ok && b.major >= oldestBolt && (major == 0 || b.major == major) {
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
		return boltTools{}, toolchain.Skip(
			"BOLT %d lacks its runtime; install the package libbolt-%[1]d-dev",
			found[0].major,
		)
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
	text, _ := c.Toolchain.Once(
		b.path+" --version",
		func() (string, error) { return toolchain.Ask(ctx, "", toolchain.Environment(), b.path, "--version") },
	)
	b.major = toolchain.MajorVersion(text)
	return b, b.major > 0
}

// addFixedAddresses makes the program position-dependent, unless the user's
// flags say otherwise. In position-independent code BOLT follows no computed
// goto and only some jump tables, so it would leave an interpreter's loop alone.
func addFixedAddresses(r *draft) {
	if !driver.HasPrefix(
		slices.Concat(r.AllOwn(), r.Libs, r.Plain),
		"-fPI",
		"-fpic",
		"-fpie",
		"-pie",
		"-static-pie",
	) {
		r.add("-fno-pie", "-no-pie")
	}
}

// boltComplaint matches a line that says why BOLT gave up.
var boltComplaint = regexp.MustCompile(`(?m)^(?:.*BOLT-ERROR: |LLVM ERROR: |llvm-bolt: |perf2bolt: )(.*)$`)

// explainBolt makes BOLT's last complaint the reason for its failure. It also
// calls it an error when it skips a function and goes on.
func explainBolt(err error) error {
	if f, ok := errors.AsType[*workload.Failure](err); ok {
		for _, m := range boltComplaint.FindAllStringSubmatch(f.Log, -1) {
			if !strings.HasSuffix(m[1], "Skipping.") && !strings.HasPrefix(m[1], "Did you mean") {
				f.Reason = m[1]
			}
		}
		if strings.Contains(f.Log, "unsupported CFI opcode") && thisBoltHost().isArm {
			// A project's own flags or the compiler's defaults may ask for that, and the flag set does not show those.
			f.Reason = "it cannot read code that signs its return addresses; add -mbranch-protection=none"
		}
	}
	return err
}

// rewrite replaces an image of a with what llvm-bolt makes of it, and gives its log.
func (b boltTools) rewrite(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	im driver.Image,
	options []string,
) (string, error) {
	if b.major < 20 {
		// These versions stop at such a function, or move it and leave its labels behind.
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

// boltShifting gives the option that pads the first function of BOLT's new code, which
// moves all the rest. It is nil if BOLT could move no function of the image before.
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

// lastingDir is a folder whose path is the same in every run. An instrumented image
// has the path of its profile built in, and is cached beyond this run's folders.
func lastingDir(c *cell) string {
	if c.Pool.Store == nil {
		return "$CACHE/bolt"
	}
	return c.Pool.Store.TreeDir("bolt-" + string(cache.NewKey(c.Out)[:10]))
}

// edgeTraining collects the profiles that instrumented images write.
var edgeTraining = training{suffix: ".fdata", into: "edges"}

// instrument gives a copy of a whose images count edges. Output gives the options for the n-th one's profile.
func (b boltTools) instrument(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	images []driver.Image,
	options []string,
	output func(n int) []string,
) (*driver.Artifact, error) {
	instrumented := a.Clone()
	for n, im := range images {
		all := slices.Concat([]string{"-instrument"}, output(n), options)
		if _, err := b.rewrite(ctx, c, instrumented, im, all); err != nil {
			return nil, err
		}
	}
	return instrumented, nil
}

// discardedEdges is the profile of a training build that is only timed.
func discardedEdges(c *cell) string { return lastingDir(c) + ".discarded" }

// countingInto gives the options by which each process writes its profile to STEM.PID.fdata.
func countingInto(stem string) []string {
	return []string{"-instrumentation-file=" + stem, "-instrumentation-file-append-pid"}
}

// instrumentToMeasure gives the training build of countEdges, to be timed and not trained.
func (b boltTools) instrumentToMeasure(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	images []driver.Image,
	options []string,
) (trainingBuild, error) {
	// Its profile is never read, but must be a regular file. An old one would count as an input.
	discarded := discardedEdges(c)
	err := c.Do(step.Step{Outputs: []string{discarded}}, func() error {
		return errors.Join(os.RemoveAll(discarded), os.MkdirAll(filepath.Dir(discarded), 0o777))
	})
	if err != nil {
		return trainingBuild{}, err
	}
	output := func(int) []string { return []string{"-instrumentation-file=" + discarded} }
	instrumented, err := b.instrument(ctx, c, a, images, options, output)
	return trainingBuild{instrumented, edgeTraining}, err
}

// countEdges instruments images of a, trains, and gives the path of each one's
// profile: the sum over all inputs and processes.
func (b boltTools) countEdges(
	ctx context.Context,
	c *cell,
	a *driver.Artifact,
	images []driver.Image,
	options []string,
) (fdata []string, err error) {
	link := filepath.Join(lastingDir(c), "raw")
	instrumented, err := b.instrument(ctx, c, a, images, options, func(n int) []string {
		return countingInto(fmt.Sprintf("%s/%d", link, n))
	})
	if err != nil {
		return nil, err
	}
	var release func()
	err = c.Do(step.Step{Outputs: []string{link}}, func() (err error) {
		if release, err = cache.ClaimTree(ctx, filepath.Dir(link)); err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(link), 0o777), os.Symlink(c.Path(c.rawDir()), link))
	})
	if release != nil {
		defer release()
	}
	if err != nil {
		return nil, err
	}
	raw, err := c.train(ctx, instrumented, edgeTraining)
	if err != nil {
		return nil, blameIfuncs(err, images)
	}
	for n := range images {
		fdata = append(fdata, fdataFile(c, n))
	}
	return fdata, c.Do(step.Step{Inputs: raw, Outputs: fdata}, func() error {
		for n, im := range images {
			if err := sumEdges(c, raw, n); err != nil {
				return fmt.Errorf("%s: %w", im.Name, err)
			}
		}
		return nil
	})
}

// sumEdges writes the profile of the n-th image, from its files among raw.
func sumEdges(c *cell, raw []string, n int) error {
	sum := profiles.FdataSum{}
	for _, part := range raw {
		if !strings.HasPrefix(filepath.Base(part), strconv.Itoa(n)+".") {
			continue
		}
		text, err := os.ReadFile(c.Path(part))
		if err := errors.Join(err, sum.Add(string(text))); err != nil {
			return err
		}
	}
	return c.Write(fdataFile(c, n), sum.String())
}

// writeSampled makes an image's profile of its branch records or, lacking
// those, its sampled addresses. With neither, the file is empty.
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

// aggregate gives the command that turns counts of branches into a profile, as perf2bolt would.
func (b boltTools) aggregate(binary, branches, fdata string) []string {
	return []string{b.path, binary, "-aggregate-only", "-pa", "-p", branches, "-o", fdata}
}

// blameIfuncs adds a known cause to the failure of an image that BOLT made.
func blameIfuncs(err error, images []driver.Image) error {
	_, crashed := errors.AsType[*workload.Failure](err)
	if crashed && slices.ContainsFunc(images, func(im driver.Image) bool { return definesIfunc(im.Path) }) {
		return fmt.Errorf(
			"%w; BOLT can break calls of ifuncs, such as target_clones functions, under GNU ld: try +lld",
			err,
		)
	}
	return err
}

func definesIfunc(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC })
}
