package results

import (
	"strings"

	"golang.org/x/perf/benchunit"
)

// seconds gives the seconds in each unit of time that tools print.
var seconds = map[string]float64{
	"ps": 1e-12,
	"ns": 1e-9, "nsec": 1e-9, "nanoseconds": 1e-9,
	// The micro sign and the Greek letter look alike.
	"us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "usec": 1e-6, "microseconds": 1e-6,
	"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3,
	"s": 1, "sec": 1, "secs": 1, "second": 1, "seconds": 1,
}

// byteCounts gives the bytes in each unit of size. "KB" is left out, since it stands for both 1000 and 1024.
var byteCounts = map[string]float64{
	"kB": 1e3, "GB": 1e9, "TB": 1e12,
	"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40,
}

// Seconds returns the seconds in a unit of time, such as "ms", or 0 for any other word.
func Seconds(word string) float64 { return seconds[word] }

// BaseUnit returns the unit in which a printed one is compared, and the factor that converts a value to it.
// Times become seconds, sizes bytes, and rates are per second: "p99-ms" becomes "p99-sec", and "KiB/ms" "B/s".
func BaseUnit(printed string) (Unit, float64) {
	factor, tidied := benchunit.Tidy(1, printed)
	amount, per, isRatio := strings.Cut(tidied, "/")
	start := strings.LastIndex(amount, "-") + 1
	switch word := amount[start:]; {
	case seconds[word] > 0:
		amount = amount[:start] + "sec"
		factor *= seconds[word]
	case byteCounts[word] > 0:
		amount = amount[:start] + "B"
		factor *= byteCounts[word]
	case tidied == "min/op":
		// Anywhere else, "min" is as likely to be a minimum.
		amount = "sec"
		factor *= 60
	}
	if !isRatio {
		return Unit(amount), factor
	}
	if scale := seconds[per]; scale > 0 && scale != 1 {
		per = "s"
		factor /= scale
	}
	return Unit(amount + "/" + per), factor
}
