package reporters

import (
	"bufio"
	"io"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A sampled document has measurements behind it.
type sampled interface{ writeSamples(io.Writer) error }

// writeSamples writes a stored run unchanged. For any other run it writes the samples, with each variant under the
// key "variant".
func (v View) writeSamples(w io.Writer) error {
	if v.Stored != nil {
		_, err := w.Write(v.Stored)
		return err
	}
	buffer := bufio.NewWriter(w)
	out := benchfmt.NewWriter(buffer)
	word := func(text string) string { return strings.Join(strings.Fields(Printable(text)), "_") }
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			if row.Status != results.OK {
				continue
			}
			result := benchfmt.Result{
				Name:   benchfmt.Name(word(t.Name)),
				Iters:  1,
				Config: []benchfmt.Config{{Key: "variant", Value: []byte(word(row.Variant)), File: true}},
			}
			for _, unit := range v.Units {
				for _, x := range compare.Values(t.Cell(row.Variant), unit) {
					result.Values = []benchfmt.Value{{Value: x, Unit: string(unit)}}
					// The buffer keeps any error for Flush.
					_ = out.Write(&result)
				}
			}
		}
	}
	return buffer.Flush()
}
