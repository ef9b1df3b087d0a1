//go:build linux

package step

import (
	"errors"
	"time"

	"github.com/optbench/optbench/internal/cache"
)

// ProductFile is the name of the file in a cache entry that holds a single file.
const ProductFile = "product"

// LookUp returns the cache's entry under key, if the folder may use it.
func LookUp[T any](f *Folder, key cache.Key) (cache.Entry[T], bool) {
	if f.mode == Afresh {
		return cache.Entry[T]{}, false
	}
	return cache.Get[T](f.Pool.Store, key)
}

// PutIfUnchanged caches a step's product, unless its inputs changed while it ran.
func PutIfUnchanged[T any](f *Folder, in Inputs, key cache.Key, facts T, product string) (cache.Entry[T], error) {
	now, err := f.Key(in)
	if err != nil || now != key {
		return cache.Entry[T]{}, errors.Join(err, errors.New("an input changed during the build; run again"))
	}
	return Put(f, key, facts, map[string]string{ProductFile: product})
}

// Put moves products, given by name and path in the tree, into the cache.
func Put[T any](f *Folder, key cache.Key, facts T, products map[string]string) (cache.Entry[T], error) {
	files := map[string]string{}
	for name, path := range products {
		if !f.IsFile(path) {
			return cache.Entry[T]{}, errors.New("the tool succeeded but wrote nothing")
		}
		files[name] = f.Path(path)
	}
	return cache.Put(f.Pool.Store, key, facts, files)
}

// derived is what the cache keeps for [Derive].
type derived[T any] struct {
	Facts T
	Cost  Cost
}

// Derive caches a step whose inputs are all known beforehand. If the cache has no entry for the inputs, Derive calls
// do, which must write the products at their paths in the tree. Otherwise Derive restores the products. Either way
// it returns the facts that do returned, which are stored as JSON.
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
	f.Ledger.Account(entry.Facts.Cost, !hit)
	for _, product := range products {
		err = errors.Join(err, f.Place(entry.Path(product), product))
	}
	return entry.Facts.Facts, err
}
