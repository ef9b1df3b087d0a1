//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
)

// An object is a compiled source file.
type object struct {
	source string
	// name is its path in the tree.
	name string
	// file is where the cache holds it; a project's objects are not kept.
	file string
	// digest covers its content and its inputs, since LTO reads some again to link.
	digest cache.Key
	use    profileUse
	// ir says that it holds the compiler's IR, for LTO.
	ir bool
	// hidden counts the symbols that it hides.
	hidden  int
	remarks []Remark
}

// objectFacts is what the cache keeps with an object.
type objectFacts struct {
	Cost    Cost
	Remarks []Remark `json:",omitempty"`
	objectTraits
}

// objectTraits is what stages need to know of an object.
type objectTraits struct {
	Use    profileUse
	IR     bool
	Hidden int
}

// make compiles and links the workload.
func (j *job) make(ctx context.Context, r recipe) (*artifact, error) {
	switch w := j.cell.Workload; {
	case j.isProject():
		return j.makeProject(ctx, r)
	case w.Binary != "":
		return j.prebuilt(ctx)
	}
	objects, err := j.compileAll(ctx, r)
	if err != nil {
		return nil, err
	}
	return j.link(ctx, r, objects)
}

func (j *job) compileAll(ctx context.Context, r recipe) ([]object, error) {
	sources := j.cell.Workload.Sources
	objects := make([]object, len(sources))
	// Errors are kept by source, so that the same one is reported every time.
	errs := make([]error, len(sources))
	var group errgroup.Group
	group.SetLimit(j.Jobs)
	for i, source := range sources {
		objects[i] = object{source: source, name: j.objectName(source)}
		driver, err := j.compiler(r, source)
		if err != nil {
			return nil, errors.Join(err, group.Wait())
		}
		var use []string
		if r.profile != nil && matrix.LanguageOf(source) != matrix.Assembly {
			use = r.profile.flags(j, objects[i])
		}
		args := slices.Concat(
			driver,
			use,
			j.cell.FlagSet.Exceptions[source].Flags,
			[]string{"-c", source, "-o", objects[i].name},
		)
		if j.list(args...); j.dry {
			continue
		}
		group.Go(func() error {
			p, err := j.plan(ctx, driver, filepath.Ext(source))
			if err == nil {
				err = j.compile(ctx, r, p, args, &objects[i])
			}
			errs[i] = err
			return nil
		})
	}
	_ = group.Wait()
	for i, err := range errs {
		if err != nil {
			return nil, fmt.Errorf("compiling %s: %w", sources[i], err)
		}
	}
	return objects, nil
}

// objectName keeps apart sources of one name in several folders.
func (j *job) objectName(source string) string {
	stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	return filepath.Join(j.out, fmt.Sprintf("%s-%s.o", stem, cache.NewKey(source)[:6]))
}

// compiler gives the driver and flags for a source file.
func (j *job) compiler(r recipe, source string) ([]string, error) {
	driver, project := j.tc.Driver, r.project
	isCXX := matrix.LanguageOf(source) == matrix.CXX
	if isCXX {
		var err error
		if driver, err = j.tc.cxx(); err != nil {
			return nil, err
		}
		project = slices.Concat(project, r.projectCXX)
	}
	isCXX = isCXX || strings.Contains(filepath.Base(driver), "++")
	return forLanguage(slices.Concat([]string{driver}, project, r.flags, r.compile), isCXX), nil
}

// forLanguage drops a -std option that is for the other language.
func forLanguage(flags []string, isCXX bool) []string {
	return slices.DeleteFunc(flags, func(flag string) bool {
		return strings.HasPrefix(flag, "-std=") && strings.Contains(flag, "++") != isCXX
	})
}

// compile fills in o, from the cache or by running args.
func (j *job) compile(ctx context.Context, r recipe, p plan, args []string, o *object) error {
	in, err := j.scans.get(j.question(p.driver, o.source), func() (inputs, error) { return j.scan(ctx, p, *o) })
	if err != nil {
		return err
	}
	in = in.and(p.inputs)
	in.words = append(in.words, args...)
	exception := j.cell.FlagSet.Exceptions[o.source]
	if exception.Limited {
		in.words = append(in.words, passLimit(exception.Passes)...)
	}
	usesProfile := r.profile != nil && matrix.LanguageOf(o.source) != matrix.Assembly
	if usesProfile {
		in.files = append(in.files, r.profile.file(j, *o))
	}
	key, err := j.key(in)
	if err != nil {
		return err
	}
	entry, hit := lookUp[objectFacts](j, key)
	if !hit {
		var facts objectFacts
		var log string
		if exception.Limited {
			if args, _, err = j.optimiseUpTo(ctx, args, exception.Passes); err != nil {
				return err
			}
		}
		if facts.Cost, log, err = j.run(ctx, args...); err != nil {
			return err
		}
		if usesProfile {
			if facts.Use, err = r.profile.use(j, *o, log); err != nil {
				return err
			}
		}
		facts.Remarks = j.remarks(r, j.tree.Dir, log)
		facts.IR, facts.Hidden = holdsIR(j.tree.Path(o.name)), countHidden(j.tree.Path(o.name))
		if entry, err = store(j, in, key, facts, o.name); err != nil {
			return err
		}
	}
	j.account(entry.Facts.Cost, !hit)
	o.file, o.digest = entry.Path(productFile), entry.Files[productFile]+key
	o.use, o.ir, o.hidden, o.remarks = entry.Facts.Use, entry.Facts.IR, entry.Facts.Hidden, entry.Facts.Remarks
	return nil
}
