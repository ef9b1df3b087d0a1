package results

import "time"

// CacheUsage describes a build cache. Sizes are bytes on disk.
type CacheUsage struct {
	Dir string
	// Local is where this host works, if the cache is shared with others.
	Local string
	Size  int64
	// Limit is nil if there is none.
	Limit *int64
	Files int
	// Runs counts the runs that are using the cache, and InUse is the size of the files that they hold.
	Runs  int
	InUse int64
	// Oldest is when the least recently used entry was last used.
	Oldest time.Time
}
