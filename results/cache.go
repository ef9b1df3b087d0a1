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
	// Runs counts those that are using it, and InUse is what they hold.
	Runs  int
	InUse int64
	// Oldest is the last use of what has gone longest without one.
	Oldest time.Time
}
