//go:build linux

package source

import (
	"regexp"
	"slices"
	"strings"
)

// A definition is a function in a source file.
type definition struct {
	// name includes the enclosing namespaces and classes. line holds the name, and last the end of the body.
	name       string
	line, last int
	// code has no comments or spacing.
	code string
}

// findDefinitions returns the functions of C or C++ source, and the code outside them. It does not expand macros,
// so a function that a macro defines is named by the macro's call.
func findDefinitions(source string) (found []definition, rest string) {
	r := definitionReader{statements: newStatements(source), source: source}
	for i := 0; i < len(r.tokens); {
		i = r.readScope(i, "")
	}
	return r.found, bareCode(r.rest.String() + source[r.copied:])
}

type definitionReader struct {
	statements
	source string
	found  []definition
	// rest holds the source up to the offset copied, without its definitions.
	rest   strings.Builder
	copied int
}

// readScope reads declarations from i on, and returns the index after the brace that ends them.
func (r *definitionReader) readScope(i int, scope string) int {
	for start := i; i < len(r.tokens); {
		switch r.tokens[i].text {
		case "}":
			return i + 1
		case "(":
			i = r.afterGroup(i)
		case ";":
			i++
			start = i
		case "{":
			h := r.readHead(start, i)
			switch {
			case h.initialises:
				i = r.afterGroup(i)
				continue
			case h.function != "":
				i = r.afterGroup(i)
				r.add(definition{name: scope + h.function, line: h.line}, r.tokens[start], r.tokens[i-1])
			default:
				i = r.readScope(i+1, scope+h.scope)
			}
			start = i
		default:
			i++
		}
	}
	return i
}

func (r *definitionReader) add(d definition, first, last token) {
	end := last.offset + len(last.text)
	d.last = last.line
	d.code = bareCode(r.source[first.offset:end])
	r.found = append(r.found, d)
	r.rest.WriteString(r.source[r.copied:first.offset] + "\n")
	r.copied = end
}

// A head describes the tokens between the start of a declaration and its opening brace.
type head struct {
	// function names the function whose body follows, if any, and line is where that name stands.
	function string
	line     int
	// scope is the prefix of the names in a namespace or class.
	scope string
	// initialises says that the brace opens a value.
	initialises bool
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	macroName  = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
	// notFunctions are the keywords that take parentheses in a declaration.
	notFunctions = strings.Fields("__attribute__ __declspec alignas _Alignas decltype noexcept requires throw typeof")
	scopeWords   = strings.Fields("namespace class struct union")
)

// readHead reads the tokens from start up to a brace.
func (r *definitionReader) readHead(start, brace int) (h head) {
	angles := 0
	for i := start; i < brace; i++ {
		switch text := r.tokens[i].text; {
		case text == "operator":
			open := i + 2
			for open < brace && !r.is(open, "(") {
				open++
			}
			return r.functionHead(i, open, brace)
		case text == "<":
			angles++
		case text == ">":
			angles--
		case text == "(":
			end := r.afterGroup(i)
			if angles <= 0 && r.namesFunction(i-1) {
				return r.functionHead(i-1, i, brace)
			}
			if i > start && macroName.MatchString(r.tokens[i-1].text) && r.is(brace-1, ")") {
				// A macro may define a function, unless a real name follows.
				h.function = r.spell(i-1, end)
				h.line = r.tokens[i].line
			}
			i = end - 1
		case angles > 0:
			// Template parameters may hold "=" and "class", which mean something else there.
		case text == "=":
			return head{initialises: true}
		case slices.Contains(scopeWords, text):
			h.scope = r.scopeName(i+1, brace)
		}
	}
	return h
}

func (r *definitionReader) namesFunction(i int) bool {
	return r.isIdentifier(i) && !macroName.MatchString(r.tokens[i].text) &&
		!slices.Contains(notFunctions, r.tokens[i].text)
}

func (r *definitionReader) isIdentifier(i int) bool {
	return i >= 0 && identifier.MatchString(r.tokens[i].text)
}

// functionHead returns the head of a function, given the indexes of its name, its parameter list and a brace.
func (r *definitionReader) functionHead(name, parameters, brace int) head {
	first := name
	if r.is(first-1, "~") {
		first--
	}
	for r.is(first-1, "::") && r.isIdentifier(first-2) {
		first -= 2
	}
	// In a constructor's initialiser list, a brace after a name opens that member's value.
	hasInitialisers := false
	for i := parameters; i < brace; i++ {
		if r.is(i, "(") {
			i = r.afterGroup(i) - 1
		}
		hasInitialisers = hasInitialisers || r.is(i, ":")
	}
	return head{
		function:    r.spell(first, min(parameters, brace)),
		line:        r.tokens[name].line,
		initialises: hasInitialisers && !r.isAny(brace-1, ")", "}", "."),
	}
}

// scopeName returns the prefix for the namespace or class whose keyword is before start.
func (r *definitionReader) scopeName(start, brace int) (prefix string) {
	for i := start; i < brace && !r.isAny(i, ":", "<", "final"); i++ {
		if !r.isIdentifier(i) {
			continue
		}
		// An earlier word was an attribute or a macro.
		if !r.is(i-1, "::") {
			prefix = ""
		}
		prefix += r.tokens[i].text + "::"
	}
	return prefix
}

// spell returns the source from one token up to another, on one line.
func (r *definitionReader) spell(first, end int) string {
	last := r.tokens[end-1]
	return strings.Join(strings.Fields(r.source[r.tokens[first].offset:last.offset+len(last.text)]), " ")
}
