//go:build linux

package step

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/cache"
)

// ProductFile names the file of an entry that has one.
const ProductFile = "product"

// LookUp gives the cache's entry under key, if the folder may use it.
func LookUp[T any](f *Folder, key cache.Key) (cache.Entry[T], bool) {
	if f.mode == Afresh {
		return cache.Entry[T]{}, false
	}
	return cache.Get[T](f.Pool.Store, key)
}

// PutIfUnchanged caches a step's product, unless its inputs changed while it ran.
func PutIfUnchanged[T any](f *Folder, in Inputs, key cache.Key, facts T, product string) (cache.Entry[T], error) {
	if now, err := f.Key(in); err != nil || now != key {
		return cache.Entry[T]{}, errors.Join(err, errors.New("an input changed during the build; run again"))
	}
	return Put(f, key, facts, map[string]string{ProductFile: product})
}

// Put moves products, given by name and path in the tree, into the cache.
func Put[T any](f *Folder, key cache.Key, facts T, products map[string]string) (cache.Entry[T], error) {
	files := map[string]string{}
	for name, path := range products {
		if files[name] = f.Path(path); !f.IsFile(path) {
			return cache.Entry[T]{}, errors.New("the tool succeeded but wrote nothing")
		}
	}
	return cache.Put(f.Pool.Store, key, facts, files)
}

// derived is what the cache keeps for [Derive].
type derived[T any] struct {
	Facts T
	Cost  Cost
}

// Derive is a cached step of any kind. Unless the cache knows these inputs, do
// runs, and writes the products, which are paths in the tree. Either way they
// are there afterwards, and the facts that do gave, which must survive JSON,
// are returned.
func Derive[T any](f *Folder, in Inputs, products []string, do func() (T, error)) (facts T, err error) {
	key, err := f.Key(in.And(Inputs{Words: products}))
	if err != nil {
		return facts, err
	}
	entry, hit := LookUp[derived[T]](f, key)
	if !hit {
		start := time.Now()
		if facts, err = do(); err != nil {
			return facts, err
		}
		files := map[string]string{}
		for _, product := range products {
			files[product] = product
		}
		if entry, err = Put(f, key, derived[T]{facts, Cost{Time: time.Since(start)}}, files); err != nil {
			return facts, err
		}
	}
	f.Account(entry.Facts.Cost, !hit)
	for _, product := range products {
		err = errors.Join(err, f.Place(entry.Path(product), product))
	}
	return entry.Facts.Facts, err
}

// Read is what a step turned out to depend on.
type Read struct{ Files, Folders []string }

// A Discovery is the outcome of a step that learns its inputs by running.
type Discovery[T any] struct {
	Read
	Facts    T
	Products map[string]string
}

// Discover caches such a step. The inputs known beforehand lead to the list of
// what it read last time, and the content of those completes the key.
func Discover[T any](
	f *Folder,
	in Inputs,
	do func() (Discovery[T], error),
) (entry cache.Entry[T], hit bool, err error) {
	listKey, err := f.Key(in)
	if err != nil {
		return entry, false, err
	}
	keyWith := func(r Read) (cache.Key, error) {
		return f.Key(Inputs{Words: []string{string(listKey)}, Files: r.Files, Folders: r.Folders})
	}
	if list, ok := LookUp[Read](f, listKey); ok {
		key, err := keyWith(list.Facts)
		if entry, hit = LookUp[T](f, key); hit || err != nil {
			return entry, hit, err
		}
	}
	start := time.Now()
	found, err := do()
	if err != nil {
		return entry, false, err
	}
	for i, file := range found.Files {
		// A file of the snapshot is remembered by its place in it.
		found.Files[i] = strings.TrimPrefix(file, f.Tree.Dir+"/")
	}
	key, err := keyWith(found.Read)
	if err != nil {
		return entry, false, err
	}
	for _, file := range append(found.Files, in.Files...) {
		if changedSince(f.Path(file), start) {
			return entry, false, fmt.Errorf("%s changed during the build; run again", file)
		}
	}
	if entry, err = Put(f, key, found.Facts, found.Products); err == nil {
		_, err = Put(f, listKey, found.Read, nil)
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
