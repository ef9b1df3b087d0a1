//go:build linux

package step

import (
	"errors"
	"time"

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
