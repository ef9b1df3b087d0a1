package history

import (
	"fmt"
	"maps"
	"slices"
)

// dropCopies keeps one file for each stored run, and prefers a copy that is finished.
func dropCopies(loaded []loadedRun) []loadedRun {
	best := map[string]loadedRun{}
	for _, n := range loaded {
		if n.header == nil {
			continue
		}
		if other, seen := best[n.header.ID]; !seen || other.Unfinished && !n.Unfinished {
			best[n.header.ID] = n
		}
	}
	return slices.DeleteFunc(
		loaded,
		func(n loadedRun) bool { return n.header != nil && best[n.header.ID].RunInfo != n.RunInfo },
	)
}

// joinShards makes one run of the shards that belong together. Each shard keeps its own type of host.
//
// Shards with no run ID look alike in every run until the code changes. For those,
// a second attempt at a shard that has finished starts the next run.
func joinShards(files []loadedRun) (loaded []loadedRun) {
	var groups [][]loadedRun
	open := map[string]int{}
	for _, n := range files {
		if n.header == nil || n.header.Shard == nil {
			groups = append(groups, []loadedRun{n})
			continue
		}
		// Shards that cannot be joined may have been given the same run ID, so the key holds more than that.
		shard := n.header.Shard
		key := fmt.Sprint(n.header.ShardKey(), n.header.Inputs, shard.Split, shard.Count)
		if g, ok := open[key]; ok {
			i := slices.IndexFunc(
				groups[g],
				func(other loadedRun) bool { return other.header.Shard.Index == shard.Index },
			)
			switch {
			case i < 0:
				groups[g] = append(groups[g], n)
				continue
			case groups[g][i].Unfinished || shard.RunID != "" && !n.Unfinished:
				groups[g][i] = n
				continue
			case shard.RunID != "":
				continue
			}
		}
		open[key] = len(groups)
		groups = append(groups, []loadedRun{n})
	}
	for _, group := range groups {
		n := group[0]
		for _, other := range group[1:] {
			n.observations = append(n.observations, other.observations...)
			n.Unfinished = n.Unfinished || other.Unfinished
			maps.Copy(n.setup, other.setup)
		}
		if n.header != nil && n.header.Shard != nil && len(group) < n.header.Shard.Count {
			n.Unfinished = true
		}
		loaded = append(loaded, n)
	}
	return loaded
}
