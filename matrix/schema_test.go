package matrix

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

// decodedKeys lists the keys of each kind of map that the decoder reads.
func decodedKeys(t *testing.T) map[string]bool {
	sets := map[string]bool{}
	add := func(keys []string) { sets[strings.Join(slices.Sorted(slices.Values(keys)), " ")] = true }
	var onAxes []string
	for _, a := range axes {
		onAxes = append(onAxes, string(a))
	}
	for _, keys := range [][]string{topKeys, workloadKeys, ClaimKeys, MeasureKeys(), onAxes} {
		add(keys)
	}
	files, _ := filepath.Glob("*.go")
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			call, _ := n.(*ast.CallExpr)
			if call == nil {
				continue
			}
			var keys []string
			for _, arg := range call.Args {
				if literal, ok := arg.(*ast.BasicLit); ok {
					keys = append(keys, strings.Trim(literal.Value, `"`))
				}
			}
			if method, ok := call.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "fields" && keys != nil {
				add(keys)
			}
		}
	}
	return sets
}

func TestTheSchemaHasJustTheKeysThatAreDecoded(t *testing.T) {
	type object struct {
		Properties map[string]json.RawMessage
		Defs       map[string]object `json:"$defs"`
	}
	var schema object
	if err := json.Unmarshal([]byte(Schema), &schema); err != nil {
		t.Fatal(err)
	}
	described := map[string]bool{}
	for _, o := range append(slices.Collect(maps.Values(schema.Defs)), schema) {
		if delete(o.Properties, "<<"); len(o.Properties) > 0 {
			described[strings.Join(slices.Sorted(maps.Keys(o.Properties)), " ")] = true
		}
	}
	if decoded := decodedKeys(t); !maps.Equal(described, decoded) {
		t.Errorf(
			"the schema has\n%s\nand the decoder\n%s",
			strings.Join(slices.Sorted(maps.Keys(described)), "\n"),
			strings.Join(slices.Sorted(maps.Keys(decoded)), "\n"),
		)
	}
}

func validate(t *testing.T, text string) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	if err != nil || compiler.AddResource("schema.json", document) != nil {
		t.Fatal(err)
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return err
	}
	// An editor sees every value as YAML 1.2 does, where a date is text, and every key as text.
	var plain func(*yaml.Node)
	plain = func(n *yaml.Node) {
		for i, child := range n.Content {
			if child.Tag == "!!timestamp" || n.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
				child.Tag = "!!str"
			}
			plain(child)
		}
	}
	plain(&root)
	var value map[string]any
	if err := root.Decode(&value); err != nil {
		return err
	}
	asJSON, err := json.Marshal(value)
	if err != nil {
		return err
	}
	instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	return compiler.MustCompile("schema.json").Validate(instance)
}

func TestTheSchemaRefusesMistakes(t *testing.T) {
	for _, text := range []string{"workloads: {a: {source: a.c}}", "measure: {start: hot}", "gate: {accept: [{ends: x}]}", "baseline: [a]"} {
		if validate(t, text) == nil {
			t.Errorf("%s passed", text)
		}
	}
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

var plusWord = regexp.MustCompile(`\+([a-z][a-z-]*)`)

// stagesIn takes every +word of a matrix for a stage. Package stage checks that the manual's words are real.
func stagesIn(text string) (stages []string) {
	for _, m := range plusWord.FindAllStringSubmatch(text, -1) {
		stages = append(stages, m[1])
	}
	return stages
}

// The manual's matrices name files that do not exist, so they are read as a
// revision is, which may lack them.
func TestEveryMatrixOfTheManualIsValid(t *testing.T) {
	pages, _ := doublestar.FilepathGlob("../{README.md,docs/*.md,matrix.yaml,examples/claims/**/*.yaml}")
	checked := 0
	for _, page := range pages {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		blocks := yamlBlock.FindAllStringSubmatch(string(content), -1)
		if filepath.Ext(page) == ".yaml" {
			blocks = [][]string{{"", string(content)}}
		}
		for _, block := range blocks {
			text, dir := block[1], t.TempDir()
			if !regexp.MustCompile(`(?m)^(` + strings.Join(topKeys, "|") + `):`).MatchString(text) {
				continue
			}
			if checked++; !strings.Contains("\n"+text, "\nworkloads:") {
				text += "workloads: corpus:regex\n"
			}
			if err := validate(t, text); err != nil {
				t.Errorf("%s: %v\n%s", page, err, text)
			}
			path := filepath.Join(dir, "matrix.yaml")
			if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
			if _, err := loadIn(
				path,
				dir,
				Options{Stages: stagesIn(text)},
				&Revision{Root: dir, Copy: dir + "-copy"},
			); err != nil &&
				filepath.Ext(page) == ".md" {
				t.Errorf("%s: %v\n%s", page, err, text)
			}
		}
	}
	if checked < 20 {
		t.Errorf("only %d matrices were found", checked)
	}
}
