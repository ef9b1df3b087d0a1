package history

import (
	"fmt"
	"maps"
	"slices"
)

// dropCopies keeps one file of each stored run, one that finished if any did.
func dropCopies(nights []night) []night {
	best := map[string]night{}
	for _, n := range nights {
		if n.header == nil {
			continue
		}
		if other, seen := best[n.header.ID]; !seen || other.Unfinished && !n.Unfinished {
			best[n.header.ID] = n
		}
	}
	return slices.DeleteFunc(nights, func(n night) bool { return n.header != nil && best[n.header.ID].Run != n.Run })
}

// joinShards makes one night of the shards of each run. Each keeps its own type of host.
//
// Shards with no run ID look alike on every night until the code changes. There
// a second attempt at a shard that finished starts the next night.
func joinShards(files []night) (nights []night) {
	var groups [][]night
	open := map[string]int{}
	for _, n := range files {
		if n.header == nil || n.header.Shard == nil {
			groups = append(groups, []night{n})
			continue
		}
		// One run ID may have been given to what cannot be joined.
		shard := n.header.Shard
		key := fmt.Sprint(n.header.ShardKey(), n.header.Inputs, shard.Split, shard.Count)
		if g, ok := open[key]; ok {
			i := slices.IndexFunc(groups[g], func(other night) bool { return other.header.Shard.Index == shard.Index })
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
		open[key], groups = len(groups), append(groups, []night{n})
	}
	for _, group := range groups {
		n := group[0]
		for _, other := range group[1:] {
			n.observations, n.Unfinished = append(
				n.observations,
				other.observations...), n.Unfinished ||
				other.Unfinished
			maps.Copy(n.setup, other.setup)
		}
		if n.header != nil && n.header.Shard != nil && len(group) < n.header.Shard.Count {
			n.Unfinished = true
		}
		nights = append(nights, n)
	}
	return nights
}
