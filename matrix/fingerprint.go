package matrix

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
)

// Fingerprint spells out all that the matrix says of cells, alike in every
// checkout. It leaves out what may differ between the parts of one run: where
// compilers lie, the CPUs to use, and how long to keep trying.
func (m *Matrix) Fingerprint(cells []Cell) (string, error) {
	var text []byte
	var err error
	add := func(value any, folders ...string) {
		encoded, errValue := json.Marshal(value)
		for _, folder := range folders {
			if quoted, _ := json.Marshal(folder); len(folder) > 1 {
				encoded = withoutFolder(encoded, quoted[1:len(quoted)-1])
			}
		}
		if text = append(text, encoded...); errValue != nil {
			err = errValue
		}
	}
	resolved, _ := filepath.EvalSymlinks(m.Dir)
	workloads, variants := map[*Workload]bool{}, map[Variant]bool{}
	for _, cell := range cells {
		var copied, commit string
		if r := cell.Workload.Revision; r != nil {
			copied, commit = r.Copy, r.Commit
		}
		if w := *cell.Workload; !workloads[cell.Workload] {
			w.Dir, w.Files, w.Revision, w.Comparison = "", nil, nil, nil
			w.Measure.Budget, w.Measure.Timeout, w.Measure.BuildTimeout, w.Measure.Pin = 0, 0, 0, nil
			add(w, copied, cell.Workload.Dir, resolved, m.Dir)
		}
		if !variants[cell.Variant] {
			add([]any{cell.Compiler.Flags, cell.Compiler.Exec, cell.FlagSet}, copied, resolved, m.Dir)
		}
		workloads[cell.Workload], variants[cell.Variant] = true, true
		text = append(text, cell.Variant.String()+"\x00"+cell.Baseline.String()+"\x00"+commit...)
		for _, row := range cell.Rows {
			text = append(text, "\x00"+row.Name+string(row.Benchmarks)...)
		}
		text = append(text, '\n')
	}
	return string(text), err
}

// wordSoFar matches the end of a text in which a path is under way: one that
// is not between words, nor just after an option such as -I.
var wordSoFar = regexp.MustCompile(`(?:^|[\s"'=,:])[\w.][\w./-]*$|[./][\w.-]*$`)

var nameGoesOn = regexp.MustCompile(`^[\w.-]`)

// withoutFolder puts a dot for a folder wherever a path starts with it. A checkout
// at /src has nothing to do with lib/src, or with /srcs.
func withoutFolder(text, folder []byte) (left []byte) {
	for {
		before, after, found := bytes.Cut(text, folder)
		if left, text = append(left, before...), after; !found {
			return left
		}
		if wordSoFar.Match(left[bytes.LastIndexAny(left, ` "`)+1:]) || nameGoesOn.Match(after) {
			left = append(left, folder...)
		} else {
			left = append(left, '.')
		}
	}
}
