package matrix

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
)

// Fingerprint returns a text with all that the matrix says of some cells, which is the same in every checkout.
// It leaves out what may differ between the parts of one run: the compilers' paths, the CPUs and the time limits.
func (m *Matrix) Fingerprint(cells []Cell) (string, error) {
	var text []byte
	resolved, _ := filepath.EvalSymlinks(m.Dir)
	seenWorkloads := map[*Workload]bool{}
	seenVariants := map[Variant]bool{}
	for _, cell := range cells {
		var copied, commit string
		if r := cell.Workload.Revision; r != nil {
			copied, commit = r.Copy, r.Commit
		}
		if !seenWorkloads[cell.Workload] {
			seenWorkloads[cell.Workload] = true
			encoded, err := json.Marshal(withoutHostSettings(*cell.Workload))
			if err != nil {
				return "", err
			}
			text = append(text, withoutFolders(encoded, copied, cell.Workload.Dir, resolved, m.Dir)...)
		}
		if !seenVariants[cell.Variant] {
			seenVariants[cell.Variant] = true
			encoded, err := json.Marshal([]any{cell.Compiler.Flags, cell.Compiler.Exec, cell.FlagSet})
			if err != nil {
				return "", err
			}
			text = append(text, withoutFolders(encoded, copied, resolved, m.Dir)...)
		}
		text = append(text, cell.Variant.String()+"\x00"+cell.Baseline.String()+"\x00"+commit...)
		for _, row := range cell.Rows {
			text = append(text, "\x00"+row.Name+string(row.Benchmarks)...)
		}
		text = append(text, '\n')
	}
	return string(text), nil
}

// withoutHostSettings clears the fields that may differ between hosts or checkouts.
func withoutHostSettings(w Workload) Workload {
	w.Dir = ""
	w.Files = nil
	w.Revision = nil
	w.Comparison = nil
	w.Measure.Budget = 0
	w.Measure.Timeout = 0
	w.Measure.BuildTimeout = 0
	w.Measure.Pin = nil
	return w
}

// withoutFolders applies [withoutFolder] to JSON for each folder, except for "" and the root.
func withoutFolders(encoded []byte, folders ...string) []byte {
	for _, folder := range folders {
		if len(folder) > 1 {
			quoted, _ := json.Marshal(folder)
			encoded = withoutFolder(encoded, quoted[1:len(quoted)-1])
		}
	}
	return encoded
}

// wordSoFar matches a text that ends inside a path. It does not match between words, or just after an option such
// as -I.
var wordSoFar = regexp.MustCompile(`(?:^|[\s"'=,:])[\w.][\w./-]*$|[./][\w.-]*$`)

var nameGoesOn = regexp.MustCompile(`^[\w.-]`)

// withoutFolder puts a dot for a folder wherever a path starts with it. A checkout
// at /src has nothing to do with lib/src, or with /srcs.
func withoutFolder(text, folder []byte) (left []byte) {
	for {
		before, after, found := bytes.Cut(text, folder)
		left = append(left, before...)
		if !found {
			return left
		}
		text = after
		lastWord := left[bytes.LastIndexAny(left, ` "`)+1:]
		if wordSoFar.Match(lastWord) || nameGoesOn.Match(after) {
			left = append(left, folder...)
		} else {
			left = append(left, '.')
		}
	}
}
