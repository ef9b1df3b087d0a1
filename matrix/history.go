package matrix

import "github.com/optbench/optbench/results"

func readHistory(n node) (known []results.KnownChange) {
	for _, item := range n.fields("accept")["accept"].items() {
		known = append(known, readKnownChange(item))
	}
	return known
}

func readKnownChange(n node) results.KnownChange {
	f := n.fields("workload", "variant", "metric", "up-to", "reason", "run")
	k := results.KnownChange{
		Scope: readScope(f), UpTo: readUpTo(f["up-to"]), Reason: f["reason"].text(), Run: f["run"].text(),
	}
	if k.Workload == "" || k.Reason == "" || k.Run == "" {
		const example = "{workload: parse, run: 2030-01-31, reason: it checks bounds now}"
		n.errorf("say which workload, in which run and why, as in %s", example)
	}
	return k
}

// LoadHistory reads only the changes that a matrix accepts, in its history and in
// its gate. It needs no workloads, and runs no $(command).
func LoadHistory(path string) (known []results.KnownChange, gated []results.Acceptance, err error) {
	root, err := readRoot(path)
	if err != nil {
		return nil, nil, err
	}
	f := topLevel(root)
	known = readHistory(f["history"])
	gated = readGate(f["gate"]).Accepted
	return known, gated, root.d.err(path)
}
