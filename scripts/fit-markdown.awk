# Prints one of optbench's markdown reports without its images of local files, in at most `limit`
# bytes. It cuts only between lines outside folds and code, and says so. Run it with LC_ALL=C.

fence == "" && /^!\[.*\]\([^:]*\)$/ { next }

{
	text[++count] = $0
	# A table is none without the rule under its header.
	if (fence == "" && folds == 0 && !/^\|[-:| ]+$/ && bytes <= limit - 200) {
		kept = count - 1
	}
	bytes += length($0) + 1
}

fence != "" {
	if ($0 == fence) {
		fence = ""
	}
	next
}

match($0, /^```+/) { fence = substr($0, 1, RLENGTH) }

/^<details/ { folds++ }

/^<\/details>/ { folds-- }

END {
	if (bytes <= limit) {
		kept = count
	}
	for (i = 1; i <= kept; i++) {
		print text[i]
	}
	if (kept < count) {
		printf "\n**This is cut to fit GitHub's limit, by %d lines.** ", count - kept
		print "The job's artifacts or log have the rest."
	}
}
