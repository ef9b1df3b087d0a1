//go:build linux

package build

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
func findBolt(ctx context.Context, j *job, r recipe, major int, runtimes ...string) (boltTools, error) {
	if len(j.tc.Exec) > 0 || hasPrefix(slices.Concat(r.project, r.flags), "-m32", "-mx32") {
		return boltTools{}, skip("BOLT works only on this host's own 64-bit programs")
	}
	names := append(versioned("llvm-bolt"), "llvm-bolt")
	if j.tc.Family == Clang {
		if driver, err := filepath.EvalSymlinks(j.tc.Driver); err == nil {
			names = append(names, filepath.Join(filepath.Dir(driver), "llvm-bolt"))
		}
		if major == 0 {
			major = j.tc.Major
		}
	}
	if major != 0 && major < oldestBolt {
		return boltTools{}, skip("BOLT %d is too old; this needs LLVM %d or later", major, oldestBolt)
	}
	var found []boltTools
	for _, name := range names {
		if b, ok := identifyBolt(ctx, j, name); ok && b.major >= oldestBolt && (major == 0 || b.major == major) {
			found = append(found, b)
		}
	}
	slices.SortStableFunc(found, func(a, b boltTools) int { return b.major - a.major })
	for _, b := range found {
		if !slices.ContainsFunc(runtimes, func(name string) bool { return !j.isFile(b.runtime(name)) }) {
			return b, nil
		}
	}
	switch {
	case len(found) > 0:
		return boltTools{}, skip("BOLT %d lacks its runtime; install the package libbolt-%[1]d-dev", found[0].major)
	case major == 0:
		return boltTools{}, skip("llvm-bolt is not installed; install the packages bolt-19 and libbolt-19-dev")
	}
	return boltTools{}, skip(
		"llvm-bolt %d is not installed; install the packages bolt-%[1]d and libbolt-%[1]d-dev",
		major,
	)
}

func identifyBolt(ctx context.Context, j *job, name string) (b boltTools, ok bool) {
	path, err := exec.LookPath(name)
	if err == nil {
		b.path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return b, false
	}
	text, _ := j.tools.get(
		[2]string{b.path, "--version"},
		func() (string, error) { return ask(ctx, "", environment(), b.path, "--version") },
	)
	m := toolVersion.FindStringSubmatch(text)
	if m != nil {
		b.major, _ = strconv.Atoi(m[1])
	}
	return b, m != nil
}

// addFixedAddresses makes the program position-dependent, unless the user's
// flags say otherwise. In position-independent code BOLT follows no computed
// goto and only some jump tables, so it would leave an interpreter's loop alone.
func addFixedAddresses(j *job, r *recipe) {
	if !hasPrefix(
		slices.Concat(r.project, r.projectCXX, r.libs, r.plain),
		"-fPI",
		"-fpic",
		"-fpie",
		"-pie",
		"-static-pie",
	) {
		j.add(r, "-fno-pie", "-no-pie")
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
	}
	return err
}

// rewrite replaces an image of a with what llvm-bolt makes of it, and gives its log.
func (b boltTools) rewrite(ctx context.Context, j *job, a *artifact, im image, options []string) (string, error) {
	if b.major < 20 && !j.dry {
		// These versions stop at such a function, or move it and leave its labels behind.
		names, err := profiles.ComputedGotos(im.path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", im.name, err)
		}
		for _, name := range names {
			options = append(slices.Clip(options), "-skip-funcs="+regexp.QuoteMeta(name))
		}
	}
	log, err := j.transform(ctx, a, im, func(in, out string) []string {
		return slices.Concat([]string{b.path, in, "-o", out}, options)
	}, b.runtime(instrumentationRuntime), b.runtime(hugifyRuntime))
	if err != nil {
		return "", fmt.Errorf("llvm-bolt %d on %s: %w", b.major, im.name, explainBolt(err))
	}
	if !j.dry {
		a.rewrites[len(a.rewrites)-1].shifting = boltShifting(im.path, a.current(im).path)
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
func fdataFile(j *job, n int) string { return filepath.Join(j.out, fmt.Sprintf("bolt-%d.fdata", n)) }

// countEdges instruments images of a, trains, and gives the path of each one's
// profile: the sum over all inputs and processes.
func (b boltTools) countEdges(
	ctx context.Context,
	j *job,
	a *artifact,
	images []image,
	options []string,
) (fdata []string, err error) {
	// An instrumented image has the path of its profile built in, and is cached
	// beyond this run's folders. So the path is a link, in a place that lasts.
	link := "$CACHE/bolt/raw"
	if j.Store != nil {
		link = filepath.Join(j.Store.TreeDir("bolt-"+string(cache.NewKey(j.out)[:10])), "raw")
	}
	// A measured training build's profile is never read, but must be a regular file.
	measured, discarded := j.stage(trainingStage) != nil &&
		j.current == lastToTrain(j.stages), filepath.Dir(
		link,
	)+".discarded"
	if measured && !j.dry {
		// An old one would count as an input.
		if err := errors.Join(os.RemoveAll(discarded), os.MkdirAll(filepath.Dir(discarded), 0o777)); err != nil {
			return nil, err
		}
	}
	instrumented := a.clone()
	for i, im := range images {
		output := []string{fmt.Sprintf("-instrumentation-file=%s/%d", link, i), "-instrumentation-file-append-pid"}
		if measured {
			output = []string{"-instrumentation-file=" + discarded}
		}
		if _, err := b.rewrite(
			ctx,
			j,
			instrumented,
			im,
			slices.Concat([]string{"-instrument"}, output, options),
		); err != nil {
			return nil, err
		}
		fdata = append(fdata, fdataFile(j, i))
	}
	if !j.dry {
		release, err := cache.ClaimTree(ctx, filepath.Dir(link))
		if err != nil {
			return nil, err
		}
		defer release()
		if err := errors.Join(
			os.MkdirAll(filepath.Dir(link), 0o777),
			os.Symlink(j.tree.Path(j.rawDir()), link),
		); err != nil {
			return nil, err
		}
	}
	raw, err := j.train(ctx, instrumented, training{suffix: ".fdata", into: "edges"})
	if err != nil || j.dry {
		return fdata, blameIfuncs(err, images)
	}
	for i, file := range fdata {
		sum := profiles.FdataSum{}
		for _, part := range raw {
			if !strings.HasPrefix(filepath.Base(part), strconv.Itoa(i)+".") {
				continue
			}
			text, err := os.ReadFile(j.tree.Path(part))
			if err := errors.Join(err, sum.Add(string(text))); err != nil {
				return nil, fmt.Errorf("%s: %w", images[i].name, err)
			}
		}
		if err := os.WriteFile(j.tree.Path(file), []byte(sum.String()), 0o666); err != nil {
			return nil, err
		}
	}
	return fdata, nil
}

// writeSampled makes an image's profile of its branch records or, lacking
// those, its sampled addresses. With neither, the file is empty.
func (b boltTools) writeSampled(
	ctx context.Context,
	j *job,
	im image,
	samples []*profiles.Samples,
	fdata string,
) error {
	branches, errBranches := profiles.AggregatedBranches(im.path, samples...)
	addresses, errAddresses := profiles.SampledFdata(im.path, samples...)
	if err := errors.Join(errBranches, errAddresses); err != nil {
		return err
	}
	if branches == "" {
		return os.WriteFile(j.tree.Path(fdata), []byte(addresses), 0o666)
	}
	aggregated := fdata + ".branches"
	if err := os.WriteFile(j.tree.Path(aggregated), []byte(branches), 0o666); err != nil {
		return err
	}
	_, _, err := j.run(ctx, b.aggregate(im.path, aggregated, fdata)...)
	return explainBolt(err)
}

// aggregate gives the command that turns counts of branches into a profile, as perf2bolt would.
func (b boltTools) aggregate(binary, branches, fdata string) []string {
	return []string{b.path, binary, "-aggregate-only", "-pa", "-p", branches, "-o", fdata}
}

// blameIfuncs adds a known cause to the failure of an image that BOLT made.
func blameIfuncs(err error, images []image) error {
	_, crashed := errors.AsType[*workload.Failure](err)
	if crashed && slices.ContainsFunc(images, func(im image) bool { return definesIfunc(im.path) }) {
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
