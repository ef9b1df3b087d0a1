package compare

import "github.com/optbench/optbench/internal/phrase"

// Percent is [phrase.Percent].
func Percent(ratio float64) string { return phrase.Percent(ratio) }

// Plural is [phrase.Plural].
func Plural(n int, noun string) string { return phrase.Plural(n, noun) }

// List is [phrase.List].
func List(names []string) string { return phrase.List(names) }
