package reporters

import (
	"bufio"
	"io"
	"math"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/results"
)

// A sampled document has measurements behind it.
type sampled interface{ writeSamples(io.Writer) error }

// writeSamples gives a stored run as it is. Of any other it gives the samples,
// with each variant as the key "variant".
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
			result := benchfmt.Result{
				Name: benchfmt.Name(
					word(t.Name),
				),
				Iters:  1,
				Config: []benchfmt.Config{{Key: "variant", Value: []byte(word(row.Variant)), File: true}},
			}
			for _, unit := range v.Units {
				for _, x := range t.Cell(row.Variant).Samples[unit] {
					if result.Values = []benchfmt.Value{
						{Value: x, Unit: string(unit)},
					}; row.Status == results.OK &&
						!math.IsNaN(x) {
						// The buffer keeps any error for Flush.
						_ = out.Write(&result)
					}
				}
			}
		}
	}
	return buffer.Flush()
}
