//go:build linux

package build

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
)

// stepTimeout ends a build tool that hangs.
const stepTimeout = 4 * time.Hour

// list records a command of the build.
func (j *job) list(args ...string) {
	j.product.Commands = append(j.product.Commands, strings.ReplaceAll(cmdline.Join(args), j.tree.Root, "$COPY"))
}

// account adds a step's cost. It is fresh unless it came from the cache.
func (j *job) account(cost Cost, fresh bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.product.Cost = j.product.Cost.plus(cost)
	j.worked = j.worked || fresh
}

// run executes a build tool in the tree, and gives its cost and all it printed.
func (j *job) run(ctx context.Context, args ...string) (Cost, string, error) {
	return j.runIn(ctx, j.tree.Dir, j.env(), args)
}

func (j *job) runIn(ctx context.Context, dir string, env, args []string) (Cost, string, error) {
	log := j.tree.Path(filepath.Join(j.tmp(), rand.Text()+".log"))
	defer func() { _ = os.Remove(log) }()
	start := time.Now()
	l, release := j.borrow()
	j.waited.addSince(start)
	defer release()
	spec := launch.Spec{Args: args, Env: env, Dir: dir, Stdout: log, Stderr: log, Timeout: stepTimeout}
	result, err := l.Run(ctx, spec)
	if err != nil {
		return Cost{}, "", err
	}
	if err := workload.Outcome(spec, result); err != nil {
		f := workload.AsFailure(err)
		f.Log = j.tree.Portable(f.Log)
		f.Reason = cmp.Or(firstError(f.Log), filepath.Base(args[0])+": "+f.Reason)
		return Cost{}, "", &f
	}
	text, err := os.ReadFile(log)
	return Cost{result.Wall, result.PeakRSS}, string(text), err
}

// place makes a file appear at a path of the tree.
func (j *job) place(file, at string) error {
	at = j.tree.Path(at)
	if err := errors.Join(os.RemoveAll(at), os.MkdirAll(filepath.Dir(at), 0o777)); err != nil {
		return err
	}
	return workload.CopyFile(j.tree.Path(file), at)
}

// productFile names the file of an entry that has one.
const productFile = "product"

func lookUp[T any](j *job, key cache.Key) (cache.Entry[T], bool) {
	if j.afresh {
		return cache.Entry[T]{}, false
	}
	return cache.Get[T](j.Store, key)
}

// store caches a step's product, unless its inputs changed while it ran.
func store[T any](j *job, in inputs, key cache.Key, facts T, product string) (cache.Entry[T], error) {
	if now, err := j.key(in); err != nil || now != key {
		return cache.Entry[T]{}, errors.Join(err, errors.New("an input changed during the build; run again"))
	}
	return put(j, key, facts, map[string]string{productFile: product})
}

func put[T any](j *job, key cache.Key, facts T, products map[string]string) (cache.Entry[T], error) {
	files := map[string]string{}
	for name, path := range products {
		if files[name] = j.tree.Path(path); !j.isFile(path) {
			return cache.Entry[T]{}, errors.New("the tool succeeded but wrote nothing")
		}
	}
	return cache.Put(j.Store, key, facts, files)
}

// derived is what the cache keeps for [derive].
type derived[T any] struct {
	Facts T
	Cost  Cost
}

// derive is a cached step of any kind. Unless the cache knows these inputs, do
// runs, and writes the products, which are paths in the tree. Either way they
// are there afterwards, and the facts that do gave, which must survive JSON,
// are returned. A dry job must not call it.
func derive[T any](j *job, in inputs, products []string, do func() (T, error)) (facts T, err error) {
	key, err := j.key(in.and(inputs{words: products}))
	if err != nil {
		return facts, err
	}
	entry, hit := lookUp[derived[T]](j, key)
	if !hit {
		start := time.Now()
		if facts, err = do(); err != nil {
			return facts, err
		}
		files := map[string]string{}
		for _, product := range products {
			files[product] = product
		}
		if entry, err = put(j, key, derived[T]{facts, Cost{Time: time.Since(start)}}, files); err != nil {
			return facts, err
		}
	}
	j.account(entry.Facts.Cost, !hit)
	for _, product := range products {
		err = errors.Join(err, j.place(entry.Path(product), product))
	}
	return entry.Facts.Facts, err
}

// read is what a step turned out to depend on.
type read struct{ Files, Folders []string }

// A discovery is the outcome of a step that learns its inputs by running.
type discovery[T any] struct {
	read
	facts    T
	products map[string]string
}

// discover caches such a step. The inputs known beforehand lead to the list of
// what it read last time, and the content of those completes the key.
func discover[T any](j *job, in inputs, do func() (discovery[T], error)) (entry cache.Entry[T], hit bool, err error) {
	listKey, err := j.key(in)
	if err != nil {
		return entry, false, err
	}
	keyWith := func(r read) (cache.Key, error) {
		return j.key(inputs{words: []string{string(listKey)}, files: r.Files, folders: r.Folders})
	}
	if list, ok := lookUp[read](j, listKey); ok {
		key, err := keyWith(list.Facts)
		if entry, hit = lookUp[T](j, key); hit || err != nil {
			return entry, hit, err
		}
	}
	start := time.Now()
	step, err := do()
	if err != nil {
		return entry, false, err
	}
	for i, file := range step.Files {
		// A file of the snapshot is remembered by its place in it.
		step.Files[i] = strings.TrimPrefix(file, j.tree.Dir+"/")
	}
	key, err := keyWith(step.read)
	if err != nil {
		return entry, false, err
	}
	for _, file := range append(step.Files, in.files...) {
		if changedSince(j.tree.Path(file), start) {
			return entry, false, fmt.Errorf("%s changed during the build; run again", file)
		}
	}
	if entry, err = put(j, key, step.facts, step.products); err == nil {
		_, err = put(j, listKey, step.read, nil)
	}
	return entry, false, err
}

func changedSince(path string, t time.Time) bool {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return false
	}
	changed := time.Unix(stat.Ctim.Unix())
	// A time in the future is another machine's clock.
	return changed.After(t) && changed.Before(time.Now())
}
