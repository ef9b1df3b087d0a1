package kit

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/optbench/optbench/internal/secret"
)

// mark encloses a variable's name within a word. No argument of a command can hold it.
const mark = "\x00"

// Var returns a reference to a variable of the script, to be made part of a word.
func Var(name string) string { return mark + name + mark }

// The variables that every script has.
var (
	// Here is the kit's folder.
	Here = Var("SHIP_HERE")
	// Root is the folder of the build.
	Root = Var("SHIP_ROOT")
	// Profiles is the kit's [ProfilesDir], or its replacement after a new training.
	Profiles = Var("SHIP_PROFILES")
	// Work is a temporary folder.
	Work = Var("work")
	// Copy is the folder in which training runs.
	Copy = Var("copy")
	// Raw is where training writes its profiles.
	Raw = Var("raw")
)

// Expand rewrites a word. It passes each piece of text to literal, and each [Var] to variable.
func Expand(word string, literal, variable func(string) string) string {
	var spelled strings.Builder
	for i, part := range strings.Split(word, mark) {
		if i%2 == 1 {
			spelled.WriteString(variable(Var(part)))
		} else if part != "" {
			spelled.WriteString(literal(part))
		}
	}
	return spelled.String()
}

var plainText = regexp.MustCompile(`^[\w=,+./:@%-]+$`)

// IsPlain reports whether a word needs no quoting in any language, and holds no secret.
func IsPlain(word string) bool {
	plain := word != ""
	Expand(word, func(text string) string {
		plain = plain && plainText.MatchString(text) && secret.Hide(text) == text
		return ""
	}, func(string) string { return "" })
	return plain
}

// Quote spells a word for a POSIX shell. The value of a secret variable is left for the shell to fill in.
func Quote(word string) string {
	if word == "" {
		return "''"
	}
	return Expand(word, quoteText, quoteVariable)
}

func quoteText(text string) string {
	required := secret.Replace(text, func(name string) string { return Var("{" + name + ":?}") })
	return Expand(required, func(part string) string {
		if plainText.MatchString(part) {
			return part
		}
		return "'" + strings.ReplaceAll(part, "'", `'\''`) + "'"
	}, quoteVariable)
}

func quoteVariable(reference string) string { return `"$` + strings.Trim(reference, mark) + `"` }

// Join spells words on one line.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// width is where the lines of a script are broken.
const width = 100

// continuationIndent is the width of the two tabs that start a continued line.
const continuationIndent = 8

// Command spells words as a command in a function's body, on as many lines as it needs.
func Command(words ...string) string {
	var text strings.Builder
	column := 0
	for i, word := range words {
		quoted := Quote(word)
		switch {
		case i == 0:
			// Nothing goes before the first word.
		case column+len(quoted) > width:
			text.WriteString(" \\\n\t\t")
			column = continuationIndent
		default:
			text.WriteString(" ")
		}
		text.WriteString(quoted)
		column += len(quoted) + 1
	}
	return text.String()
}

// Function defines a function with a body of commands.
func Function(name string, body ...string) string {
	return name + "() {\n\t" + strings.Join(body, "\n\t") + "\n}\n"
}

// Remark makes any text fit to follow a "#".
func Remark(text string) string {
	text = Expand(text, secret.Hide, func(reference string) string { return "$" + strings.Trim(reference, mark) })
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Comment returns lines of any text as comments.
func Comment(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimSpace("# "+Remark(line)) + "\n")
	}
	return text.String()
}

// Local spells a path in the build's folder so that no tool takes it for an option or a name on PATH.
func Local(path string) string { return "./" + path }
