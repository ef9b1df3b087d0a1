package reporters

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// filled returns a record in which every field is set. A value depends only on
// the name of its field, so a new field changes no other value.
func filled[T any]() *T {
	record := new(T)
	fill(reflect.ValueOf(record).Elem(), "")
	return record
}

func fill(v reflect.Value, name string) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(0, 0).UTC()))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(value, field.Name)
			}
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), name)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), name)
	case v.Kind() == reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		element := reflect.New(v.Type().Elem()).Elem()
		fill(key, name)
		fill(element, name)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case v.Kind() == reflect.String:
		v.SetString(name)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(len(name)).Convert(v.Type()))
	}
}

func runOf(header *results.Header, w *results.Workload, cell *results.Cell) View {
	run := &results.Run{Header: *header, Workloads: []*results.Workload{w}}
	table := compare.Table{Workload: w, Rows: []compare.Row{{Cell: cell, Drift: 1}}}
	return View{Report: &compare.Report{Run: run, Tables: []compare.Table{table}}}
}

// The golden file changes only when the public JSON does, and not when a record gains a field.
func TestRecordsArePrintedUnderTheirPublicKeys(t *testing.T) {
	bare := &results.Header{
		Gate:   &results.Gate{Edits: results.Edits{{}}, Accepted: []results.Acceptance{{}}},
		Claims: []results.Claim{{}},
		Shards: []results.JoinedShard{{}},
	}
	var text strings.Builder
	for _, d := range []Document{
		runOf(filled[results.Header](), filled[results.Workload](), filled[results.Cell]()),
		runOf(bare, new(results.Workload), new(results.Cell)),
		Export{filled[results.Export]()},
		Export{new(results.Export)},
		filled[Cache](),
		Cache{},
	} {
		text.WriteString(render(t, "json", d))
	}
	checkGolden(t, "testdata/records.json", text.String())
}
