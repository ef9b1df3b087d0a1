package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
)

// An object is a compiled source file.
type object struct {
	source string
	// name is its path in the tree, and file where the cache holds it.
	name, file string
	digest     cache.Key
	use        profileUse
}

// objectFacts is what the cache keeps with an object.
type objectFacts struct {
	Cost time.Duration
	Use  profileUse
}

// make compiles and links the workload.
func (j *job) make(ctx context.Context, r recipe) (*artifact, error) {
	objects, err := j.compileAll(ctx, r)
	if err != nil {
		return nil, err
	}
	return j.link(ctx, r, objects)
}

func (j *job) compileAll(ctx context.Context, r recipe) ([]object, error) {
	sources := j.cell.Workload.Sources
	objects := make([]object, len(sources))
	var plans memo[string, plan]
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
		args := slices.Concat(driver, use, []string{"-c", source, "-o", objects[i].name})
		if j.list(args...); j.dry {
			continue
		}
		group.Go(func() error {
			p, err := plans.get(filepath.Ext(source), func() (plan, error) { return j.plan(ctx, driver, filepath.Ext(source)) })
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
	args := slices.Concat([]string{driver}, project, r.flags, r.compile)
	// A -std option goes only to the language that it is for.
	return slices.DeleteFunc(args, func(flag string) bool {
		return strings.HasPrefix(flag, "-std=") && strings.Contains(flag, "++") != (isCXX || strings.Contains(filepath.Base(driver), "++"))
	}), nil
}

// compile fills in o, from the cache or by running args.
func (j *job) compile(ctx context.Context, r recipe, p plan, args []string, o *object) error {
	in, err := j.scan(ctx, p, *o)
	if err != nil {
		return err
	}
	in.words = append(in.words, args...)
	usesProfile := r.profile != nil && matrix.LanguageOf(o.source) != matrix.Assembly
	if usesProfile {
		in.files = append(in.files, r.profile.file(j, *o))
	}
	key, err := j.key(in)
	if err != nil {
		return err
	}
	entry, hit := cache.Get[objectFacts](j.Store, key)
	if !hit {
		var facts objectFacts
		var log string
		if facts.Cost, log, err = j.run(ctx, args...); err != nil {
			return err
		}
		if usesProfile {
			if facts.Use, err = r.profile.use(j, *o, log); err != nil {
				return err
			}
		}
		if entry, err = store(j, in, key, facts, o.name); err != nil {
			return err
		}
	}
	j.account(entry.Facts.Cost, !hit)
	o.file, o.digest, o.use = entry.Path(productFile), entry.Files[productFile], entry.Facts.Use
	return nil
}

// productFile names the one file of an entry.
const productFile = "product"

// store caches a step's product, unless its inputs changed while it ran.
func store[T any](j *job, in inputs, key cache.Key, facts T, product string) (cache.Entry[T], error) {
	if _, err := os.Stat(j.tree.Path(product)); err != nil {
		return cache.Entry[T]{}, errors.New("the tool succeeded but wrote nothing")
	}
	if now, err := j.key(in); err != nil || now != key {
		return cache.Entry[T]{}, errors.Join(err, errors.New("an input changed during the build; run again"))
	}
	return cache.Put(j.Store, key, facts, map[string]string{productFile: j.tree.Path(product)})
}
