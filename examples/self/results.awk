# Prints made-up results in the format of `go test -bench`, given seed, benchmarks and samples.
BEGIN {
	srand(seed)
	print "goos: linux"
	print "pkg: example"
	for (b = 0; b < benchmarks; b++) {
		for (s = 0; s < samples; s++) {
			printf "BenchmarkWork/size=%d-8\t1000\t%.1f ns/op\t%d B/op\n", b, 970 + 60 * rand(), 64 + b
		}
	}
}
