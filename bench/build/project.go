//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/wrapper"
)

// projectFacts is what the cache keeps with the products of a project's build.
type projectFacts struct {
	Cost                Cost
	LinkTime            time.Duration
	LinkPlan, LinkTrace string
	Objects             []projectObject
	// Binary is the program, which libtool may have put beside the one named.
	Binary    string
	Links     map[string]string
	Code      []string
	Libraries []string
	// Records holds the link of the program, under "", and of each library.
	Records map[string]relink.Record
	Notes   []string
	Remarks []Remark `json:",omitempty"`
}

type projectObject struct {
	Source string
	objectTraits
}

// home is where a project is built. Its path is the same in each phase and run.
func (j *job) home() string {
	return filepath.Join(filepath.Dir(j.out), "files", filepath.Base(j.tree.Dir))
}

// makeProject runs the workload's own build command, with the compiler wrapped.
func (j *job) makeProject(ctx context.Context, r recipe) (*artifact, error) {
	w := j.cell.Workload
	flags := slices.Concat(r.project, r.projectCXX, r.flags, r.compile, r.libs, r.link, r.linker.flags)
	if r.profile != nil {
		flags = append(flags, r.profile.flags(j, object{source: "SOURCE", name: "OBJECT.o"})...)
	}
	j.list("CC=" + cmdline.Join(append([]string{j.tc.Driver}, flags...)))
	if j.product.Commands[len(j.product.Commands)-1] += " " + w.Build.String(); j.dry {
		return &artifact{binary: w.Binary, name: w.Binary}, nil
	}
	r = r.with("-ffile-prefix-map=" + j.home() + "=" + w.Dir)
	in, err := j.projectInputs(ctx, r, flags)
	if err != nil {
		return nil, err
	}
	defer func() { _ = cache.RemoveAll(j.home()) }()
	entry, hit, err := discover(j, in, func() (discovery[projectFacts], error) {
		step, err := j.runProject(ctx, r, nil)
		var removed []string
		for first := err; ; {
			// A rule with no prerequisites remakes its target only if that is missing.
			old, ok := errors.AsType[*leftover](err)
			if !ok || slices.Contains(removed, old.name) {
				if err != nil && removed != nil {
					err = first
				}
				return step, err
			}
			removed = append(removed, old.name)
			step, err = j.runProject(ctx, r, removed)
		}
	})
	if err != nil {
		return nil, err
	}
	f := entry.Facts
	j.account(f.Cost, !hit)
	for _, note := range f.Notes {
		j.note(note)
	}
	a := &artifact{
		binary: entry.Path(f.Binary), name: f.Binary, files: map[string]workload.File{}, libraries: f.Libraries,
		linkPlan: f.LinkPlan, linkTrace: f.LinkTrace, linkTime: f.LinkTime, remarks: f.Remarks,
		links: f.Records, kept: entry.Path,
	}
	for name := range entry.Files {
		if name != f.Binary && !relink.IsKept(name) {
			a.files[name] = workload.File{Path: entry.Path(name), Code: slices.Contains(f.Code, name)}
		}
	}
	for name, target := range f.Links {
		a.files[name] = workload.File{Link: target}
	}
	for _, o := range f.Objects {
		a.objects = append(a.objects, object{source: o.Source, use: o.Use, ir: o.IR, hidden: o.Hidden})
	}
	return a, nil
}

// wrapperVariables lead a build, and its command line, to the wrapped tools.
var wrapperVariables = []string{"CC=cc", "CXX=c++", "AR=ar", "RANLIB=ranlib", "NM=nm"}

var buildTools = []string{"make", "cmake", "ninja", "meson", "pkg-config"}

// projectInputs gives what is known beforehand to bear on the build.
func (j *job) projectInputs(ctx context.Context, r recipe, flags []string) (inputs, error) {
	w := j.cell.Workload
	tree, err := j.treeDigest(j.tree)
	if err != nil {
		return inputs{}, err
	}
	in := inputs{
		words: slices.Concat(
			[]string{
				string(tree),
				w.Build.String(),
				w.Binary,
				j.home(),
				fmt.Sprint(j.cell.FlagSet.Project, len(j.stages) > 0, r.pad),
			},
			flags,
		),
	}
	// Its build files may say -march=native, or run a probe of the processor.
	in.words = append(in.words, j.CPU)
	steps := map[string][]string{
		".c": forLanguage(slices.Concat([]string{j.tc.Driver}, r.project, r.flags, r.compile), false),
		".o": slices.Concat([]string{j.tc.Driver}, r.flags, r.libs, r.link, r.linker.flags),
	}
	if j.tc.CXXDriver != "" {
		steps[".cc"] = forLanguage(
			slices.Concat([]string{j.tc.CXXDriver}, r.project, r.projectCXX, r.flags, r.compile),
			true,
		)
	}
	for _, ext := range slices.Sorted(maps.Keys(steps)) {
		p, err := j.plan(ctx, steps[ext], ext)
		if err != nil {
			return inputs{}, err
		}
		in = in.and(p.inputs)
		// A newly installed header or library can change what configure finds.
		in.folders = append(in.folders, OptionValues(p.args, "-L")...)
	}
	in.folders = append(in.folders, "/usr/include", "/usr/local/include", "/usr/local/lib")

	env := environment()
	call, err := w.Build.Expand(j.tree.Dir, slices.Concat(env, wrapperVariables, []string{"BUILD=.", "JOBS=1"}))
	if err != nil {
		return inputs{}, err
	}
	return in.and(
		j.mentioned(ctx, slices.Concat(buildTools, call.Words, slices.Sorted(maps.Values(j.wrappedTools(ctx))))),
	), nil
}

// wrappedTools gives the compiler's own ar, ranlib and nm, which can read its IR.
func (j *job) wrappedTools(ctx context.Context) map[string]string {
	tools := map[string]string{}
	ar, _ := j.tools.get(
		[2]string{j.tc.Name + "\x00" + j.tc.Driver, "archiver"},
		func() (string, error) { return j.tc.Archiver(ctx) },
	)
	dir, name := filepath.Split(ar)
	if i := strings.LastIndex(name, "ar"); i >= 0 {
		for _, tool := range []string{"ar", "ranlib", "nm"} {
			if path, err := exec.LookPath(dir + name[:i] + tool + name[i+len("ar"):]); err == nil {
				tools[tool], tools["gcc-"+tool], tools["llvm-"+tool] = path, path, path
			}
		}
	}
	return tools
}

// compilerNames lists the names by which a project might call a compiler.
func compilerNames() []string {
	names := []string{"cc", "c++", "gcc", "g++", "clang", "clang++"}
	for _, name := range names[2:] {
		names = append(names, versioned(name)...)
	}
	return names
}

// errBypassed marks a build that used another compiler than the wrapper.
var errBypassed = errors.New("the build must call the compiler as $CC, $CXX, cc, gcc or clang")

// runProject builds once, in a copy that lacks the binary and the removed files.
func (j *job) runProject(ctx context.Context, r recipe, removed []string) (step discovery[projectFacts], err error) {
	w, home := j.cell.Workload, j.home()
	if err := errors.Join(cache.RemoveAll(home), j.tree.CopyAlone(ctx, home)); err != nil {
		return step, err
	}
	before, err := ageOldBuild(w.Dir, home, append(slices.Clip(removed), w.Binary))
	if err != nil {
		return step, err
	}
	keeper, err := j.newKeeper(filepath.Dir(j.out))
	if err != nil {
		return step, err
	}
	ic := &interceptor{
		keeper:   keeper,
		j:        j,
		r:        r,
		tools:    j.wrappedTools(ctx),
		objects:  map[cache.Key][]object{},
		read:     map[string]bool{},
		searched: map[string]bool{},
	}
	if skipping, err := exec.LookPath("true"); err == nil && (len(j.stages) > 0 || r.annotated) {
		// Stages read symbols, as with -s.
		ic.tools["strip"] = skipping
	}
	handle := func(c *wrapper.Call) { ic.handle(ctx, c) }
	server, err := wrapper.Serve(slices.AppendSeq(compilerNames(), maps.Keys(ic.tools)), os.Getenv("PATH"), handle)
	if err != nil {
		return step, fmt.Errorf("wrapping the compiler: %w", err)
	}
	env := workload.WithEnv(
		j.env(),
		slices.Concat(
			server.Env(),
			wrapperVariables,
			workload.DiscardProfiles(filepath.Join(j.tmp(), "discarded")),
			[]string{
				"BUILD=" + home, "PWD=" + home, "JOBS=" + strconv.Itoa(j.Jobs),
				// A make that started optbench must not pass its own settings on.
				"MAKEFLAGS=", "MAKELEVEL=", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(home),
			},
		)...)
	call, err := w.Build.Expand(home, env)
	if err == nil {
		step.facts.Cost, _, err = j.runIn(ctx, home, workload.WithEnv(env, call.Env...), call.Args)
	}
	server.Close()
	if err != nil {
		return step, fmt.Errorf("`%s`: %w", w.Build, err)
	}
	if step.products, err = gatherProducts(home, before, w.Binary, &step.facts); err != nil {
		return step, err
	}
	if err := ic.audit(before, &step.facts); err != nil {
		return step, err
	}
	for _, record := range step.facts.Records {
		maps.Copy(step.products, keeper.Files(record))
	}
	step.read = ic.reads()
	if dropped := slices.Compact(slices.Sorted(slices.Values(ic.dropped))); len(dropped) > 0 {
		step.facts.Notes = append(step.facts.Notes, "the flag set replaces the project's own "+cmdline.Join(dropped))
	}
	return step, nil
}

// prebuilt takes the workload's binary as it is, with its libraries in the folder.
func (j *job) prebuilt(ctx context.Context) (*artifact, error) {
	name := j.cell.Workload.Binary
	a := &artifact{binary: name, name: name, files: map[string]workload.File{}}
	if j.dry {
		return a, nil
	}
	products := map[string]string{name: filepath.Join(j.out, "prebuilt", name)}
	env, err := workload.Environment(j.cell.Workload, "BUILD="+j.tree.Dir, "PWD="+j.tree.Dir)
	if err != nil {
		return nil, err
	}
	for _, loaded := range elfinfo.Libraries(ctx, j.tree.Path(name), j.tree.Dir, env) {
		target, _ := filepath.EvalSymlinks(j.tree.Path(loaded))
		// A library path may lead back to the user's own folder.
		if library, inside := strings.CutPrefix(j.tree.Portable(target), j.cell.Workload.Dir+"/"); inside {
			a.libraries, products[library] = append(a.libraries, library), filepath.Join(j.out, "prebuilt", library)
		}
	}
	for name, path := range products {
		if err := j.place(name, path); err != nil {
			return nil, err
		}
	}
	entry, err := put(j, cache.NewKey("prebuilt", j.out), 0, products)
	for _, library := range a.libraries {
		a.files[library] = workload.File{Path: entry.Path(library), Code: true}
	}
	a.binary = entry.Path(name)
	return a, err
}
