//go:build linux

package source

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"path/filepath"
	"strings"
)

func isGoSource(name string) bool { return filepath.Ext(name) == ".go" }

// A goSource is a parsed file of Go.
type goSource struct {
	text  string
	files *gotoken.FileSet
	*ast.File
}

func parseGo(text string) goSource {
	s := goSource{text: text, files: gotoken.NewFileSet()}
	// If the syntax is newer than our parser, the parts that it understood still count.
	s.File, _ = parser.ParseFile(s.files, "", text, parser.SkipObjectResolution)
	return s
}

func (s goSource) line(at gotoken.Pos) int { return s.files.PositionFor(at, false).Line }

func (s goSource) offset(at gotoken.Pos) int { return s.files.PositionFor(at, false).Offset }

// loops is [findLoops] for Go.
func (s goSource) loops() (loops []span) {
	for node := range ast.Preorder(s.File) {
		switch node.(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			loops = append(loops, span{s.line(node.Pos()), s.line(node.End())})
		}
	}
	return loops
}

// definitions is [findDefinitions] for Go. A method's name starts with the type of its receiver.
func (s goSource) definitions() (found []definition, rest string) {
	var outside strings.Builder
	copied := 0
	for _, declaration := range s.Decls {
		f, isFunction := declaration.(*ast.FuncDecl)
		if !isFunction {
			continue
		}
		start, end := s.offset(f.Pos()), s.offset(f.End())
		if start < copied || end < start {
			// After a syntax error, a declaration's positions may be invalid.
			continue
		}
		name := f.Name.Name
		if f.Recv != nil && len(f.Recv.List) == 1 {
			receiver := f.Recv.List[0].Type
			name = strings.TrimPrefix(s.text[s.offset(receiver.Pos()):s.offset(receiver.End())], "*") + "." + name
		}
		found = append(found, definition{name, s.line(f.Pos()), s.line(f.End()), bareCode(s.text[start:end])})
		outside.WriteString(s.text[copied:start])
		copied = end
	}
	return found, bareCode(outside.String() + s.text[copied:])
}
