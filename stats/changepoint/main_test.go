package changepoint

import (
	"flag"
	"log"
	"testing"
)

var full = flag.Bool("full", false, "calibrate on 30 times as many trials")

func scale(n int) int {
	if *full {
		return 30 * n
	}
	return n
}

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
