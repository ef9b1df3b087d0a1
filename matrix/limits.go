package matrix

import (
	"bytes"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"
)

// Limits on a matrix, far above real use. docs/limits.md states them.
const (
	maxFileSize = 4 << 20
	maxCells    = 1_000_000
	// These three count an alias as all that it stands for.
	maxValues = 1_000_000
	maxText   = 16 << 20
	maxDepth  = 100
	// maxFlagText bounds the flags of all the sets that the axes make.
	maxFlagText = 64 << 20
	// maxCombinations bounds the workloads that one entry's params can make.
	maxCombinations = 10_000
	// maxFactors bounds the axes, and the params of one entry.
	maxFactors = 20
	// maxClaims is low because each claim is matched against every row.
	maxClaims     = 1000
	maxNameLength = 200
)

// leastValues estimates the number of values by counting their separators, which costs far less than parsing.
func leastValues(data []byte) int {
	count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
	return max(count(",")+count("- "), 2*(count(": ")+count(":\n")+count("? ")))
}

// A bulk is how much a value holds. It counts in floats, which cannot overflow.
type bulk struct {
	values, text float64
	depth        int
}

func (b *bulk) add(other bulk, times float64) {
	b.values += other.values * times
	b.text += other.text * times
}

// excess names the limit that b is past, if any.
func (b bulk) excess() string {
	switch {
	case b.values > maxValues:
		return fmt.Sprintf("its aliases contain themselves, or expand to more than %d values", maxValues)
	case b.text > maxText:
		return fmt.Sprintf("its aliases expand to more than %d MiB of text", maxText>>20)
	case b.depth > maxDepth:
		return fmt.Sprintf("its values are nested more than %d deep", maxDepth)
	}
	return ""
}

func bulkOf(y *yaml.Node) bulk { return anchors{}.bulkOf(y) }

// anchors remembers the bulk of the values that aliases may name.
type anchors map[*yaml.Node]bulk

func (known anchors) bulkOf(y *yaml.Node) bulk {
	if y == nil {
		return bulk{}
	}
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if b, ok := known[y]; ok {
		return b
	}
	b := bulk{1, float64(len(y.Value)), 1}
	if y.Anchor != "" {
		// If y is met again inside itself, it expands without end.
		known[y] = bulk{values: maxValues + 1}
		defer func() { known[y] = b }()
	}
	for _, child := range y.Content {
		inner := known.bulkOf(child)
		b.add(inner, 1)
		b.depth = max(b.depth, inner.depth+1)
	}
	return b
}

// entries returns the values of a list whose items may be maps of several.
func entries(n node) (values []node) {
	for _, item := range n.items() {
		if !item.isMap() {
			values = append(values, item)
			continue
		}
		for _, p := range item.pairs() {
			values = append(values, p.value)
		}
	}
	return values
}

// withinLimits works out what the axes, params and named commands would
// multiply to, before any of that is made.
func withinLimits(root node, f map[string]node) bool {
	// Other mistakes are dropped here. They are reported with better names when the values are read.
	quiet := func(key string) node { return node{Node: f[key].Node, d: new(decoder)} }
	sets := countEntries(quiet("flags"))
	axes := quiet("axes").pairs()
	setText := bulkOf(f["flags"].Node).text / sets
	for _, p := range axes {
		sets *= countEntries(p.value)
		setText += bulkOf(p.value.Node).text / countEntries(p.value)
	}
	rows, written, params := countRows(quiet("workloads"))
	cells := countEntries(quiet("compilers")) * sets * max(1, rows)
	switch {
	case max(len(axes), params) > maxFactors:
		root.errorf("a matrix may have at most %d axes, and a workload as many params", maxFactors)
	case len(quiet("claims").items()) > maxClaims:
		f["claims"].errorf("a matrix may have at most %d", maxClaims)
	case cells > maxCells:
		root.errorf("the matrix has %.0f cells, and the limit is %d", cells, maxCells)
	case sets*setText > maxFlagText:
		f["axes"].errorf("they expand to more than %d MiB of flags", maxFlagText>>20)
	case written.excess() != "":
		f["workloads"].errorf("their params expand to more than %d values or %d MiB of text", maxValues, maxText>>20)
	default:
		return true
	}
	return false
}

// countRows returns the number of rows. It also returns the workloads' bulk with their params written out, and
// the most params that one has.
func countRows(workloads node) (rows float64, written bulk, mostParams int) {
	all := float64(len(findPrograms(workloads, "all")))
	for _, entry := range entries(workloads) {
		params, rest := splitParams(entry)
		copies := 1.0
		commands := 1
		for _, p := range params {
			copies *= countEntries(p.value)
		}
		program := strings.TrimPrefix(rest.Value, "corpus:")
		for _, p := range rest.pairs() {
			if p.key.Value == "corpus" {
				program = p.value.Value
			} else if p.key.Value == "run" && p.value.isMap() {
				commands = max(1, len(p.value.pairs()))
			}
		}
		if strings.TrimSpace(program) == "all" {
			copies *= all
		}
		rows += copies * float64(commands)
		mostParams = max(mostParams, len(params))
		written.add(bulkOf(rest.Node), copies)
	}
	return rows, written, mostParams
}

// countEntries returns at least 1, because an empty list gets a default entry.
func countEntries(n node) float64 { return float64(max(1, len(entries(n)))) }
