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

func viewOfRecords(header *results.Header, w *results.Table, cell *results.Cell) View {
	run := &results.Run{Header: *header, Tables: []*results.Table{w}}
	table := compare.JudgedTable{Table: w, Rows: []compare.Row{{Cell: cell, Drift: 1}}}
	return View{Report: &compare.Report{Run: run, Tables: []compare.JudgedTable{table}}}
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
		viewOfRecords(filled[results.Header](), filled[results.Table](), filled[results.Cell]()),
		viewOfRecords(bare, new(results.Table), new(results.Cell)),
		Export{filled[results.Export]()},
		Export{new(results.Export)},
		filled[Cache](),
		Cache{},
	} {
		text.WriteString(render(t, "json", d))
	}
	checkGolden(t, "testdata/records.json", text.String())
}

// listKeys writes the path of each key that a type is printed with. It fails for
// a struct of another package, which could gain a key without any change here.
func listKeys(t *testing.T, out *strings.Builder, path string, typ reflect.Type) {
	t.Helper()
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer:
		listKeys(t, out, path, typ.Elem())
	case kind == reflect.Slice, kind == reflect.Map:
		listKeys(t, out, path+"[]", typ.Elem())
	case kind != reflect.Struct, typ == reflect.TypeFor[time.Time]():
		out.WriteString(path + "\n")
	case typ.PkgPath() != reflect.TypeFor[View]().PkgPath():
		t.Errorf("%s prints %v, which is not a type of this package", path, typ)
	default:
		for field := range typ.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			listKeys(t, out, strings.TrimSuffix(path+"."+key, "."), field.Type)
		}
	}
}

func TestTheKeysOfThePublicJSONAreFixed(t *testing.T) {
	var keys strings.Builder
	listKeys(t, &keys, "report", reflect.TypeFor[jsonReport]())
	listKeys(t, &keys, "gate", reflect.TypeFor[jsonGate]())
	listKeys(t, &keys, "claims[]", reflect.TypeFor[jsonClaim]())
	listKeys(t, &keys, "change", reflect.TypeFor[jsonEffect]())
	listKeys(t, &keys, "history", reflect.TypeFor[jsonHistory]())
	listKeys(t, &keys, "tuned", reflect.TypeFor[jsonTuned]())
	listKeys(t, &keys, "export", reflect.TypeFor[jsonExport]())
	listKeys(t, &keys, "cache", reflect.TypeFor[jsonCache]())
	checkGolden(t, "testdata/keys.txt", keys.String())
}
