# This script stands in for the go command while a project's own build runs. It puts the
# flags above after the project's, in each `go build`, `go install` and `go test`.
#
# The go command keeps only the last -ldflags, -gcflags, -asmflags or -tags that it is given.
# So ours are joined with the project's, and both apply.

fail() {
	echo "error: $*" >&2
	exit 1
}

original=("$@")
start=()
case ${1-} in
-C | --C) start=("$1" "${2-}") && shift 2 ;;
-C=* | --C=*) start=("$1") && shift ;;
esac
case ${1-} in
build | install | test) command=$1 && shift ;;
# A build script in Go would otherwise find the real go command first on its PATH.
run) [[ ${2-} == -C* ]] || exec "$go" "${start[@]}" run "-exec=env \"PATH=$PATH\"" "${@:2}" ;&
*) exec "$go" "${original[@]}" ;;
esac

# theirs gets the project's flags, each as one word, and operands the rest of its command.
theirs=() operands=()
while (($#)); do
	word=${1/#--/-}
	case $word in
	- | -args) operands+=("$@") && break ;;
	-C | -asmflags | -bench | -benchtime | -buildmode | -compiler | -count | -covermode | -coverpkg | -coverprofile | \
		-cpu | -exec | -gccgoflags | -gcflags | -installsuffix | -ldflags | -list | -mod | -modfile | -o | -overlay | \
		-p | -parallel | -pgo | -pkgdir | -run | -skip | -tags | -timeout | -toolexec | -vet)
		(($# > 1)) || exec "$go" "${original[@]}"
		theirs+=("$word=$2") && shift
		;;
	-*) theirs+=("$word") ;;
	# A package with a version is a tool that the build fetches, and no part of the project.
	*@*) exec "$go" "${original[@]}" ;;
	*) operands+=("$1") ;;
	esac
	shift
done

if ((${#variables[@]})); then export "${variables[@]}"; fi
# The program is installed in the project's folder, and not among the user's own programs.
if [[ $command == install && ${GOBIN-} != "$root"/* ]]; then export GOBIN=$root/bin; fi

# GOFLAGS counts as the start of the command. Quotes keep a flag with spaces together.
given=()
rest=$("$go" env GOFLAGS) || exit
field="^[[:space:]]*('([^']*)'|\"([^\"]*)\"|([^[:space:]]+))(.*)$"
while [[ $rest =~ $field ]]; do
	word=${BASH_REMATCH[2]}${BASH_REMATCH[3]}${BASH_REMATCH[4]}
	rest=${BASH_REMATCH[5]}
	given+=("${word/#--/-}")
done
given+=("${theirs[@]}")

# last NAME: prints the value that the project last gave to a flag.
last() {
	local flag value=''
	for flag in "${given[@]}"; do
		if [[ $flag == "$1"=* ]]; then value=${flag#*=}; fi
	done
	printf %s "$value"
}

# split VALUE: sets pattern and options from a value such as "all=-N -l". The pattern keeps its "=".
split() {
	options=${1#"${1%%[![:space:]]*}"} pattern=''
	if [[ $options == [!-]*=* ]]; then pattern=${options%%=*}= options=${options#*=}; fi
}

# join NAME: adds to ours the flags of that name that give each package the project's options, followed by ours.
join() {
	local flag value values=() joined our_pattern our_options pattern options used=false
	for flag in "${given[@]}"; do
		if [[ $flag == "$1"=* ]]; then values+=("${flag#*=}"); fi
	done
	for flag in "${flags[@]}"; do
		[[ $flag == "$1"=* ]] || continue
		split "${flag#*=}"
		used=true our_pattern=$pattern our_options=$options joined=("$pattern$options")
		for value in "${values[@]}"; do
			split "$value"
			if [[ $our_pattern == all= || $our_pattern == "$pattern" || $1 == -ldflags ]]; then
				joined+=("$pattern${options:+$options }$our_options")
			elif [[ $pattern == all= ]]; then
				joined+=("$value" "$our_pattern${options:+$options }$our_options")
			else
				fail "$flag cannot be joined with $1=$value; give it the same packages, or all="
			fi
		done
		values=("${joined[@]}")
	done
	if $used; then
		for value in "${values[@]}"; do ours+=("$1=$value"); done
	fi
}

ours=()
for flag in "${defaults[@]}"; do
	for word in "${given[@]}"; do
		if [[ ${word%%=*} == "${flag%%=*}" ]]; then continue 2; fi
	done
	ours+=("$flag")
done
tags=$(last -tags)
for flag in "${flags[@]}"; do
	case $flag in
	-asmflags=* | -gcflags=* | -ldflags=*) ;;
	-tags=*)
		tags=${tags:+$tags,}${flag#*=}
		ours+=("-tags=${tags// /,}")
		;;
	-toolexec=*) given+=("$flag") && ours+=("$flag") ;;
	*) ours+=("$flag") ;;
	esac
done
join -asmflags
join -gcflags
join -ldflags

# Go's cache does not know which headers a cgo package includes from other folders, and would hide an edit of one.
# So if the project has such a package, the C compiler gets a new, unused macro, and cgo packages are compiled again.
listing=()
for flag in "${theirs[@]}" "${ours[@]}"; do
	case $flag in -C=* | -mod=* | -modfile=* | -overlay=* | -tags=*) listing+=("$flag") ;; esac
done
if [[ $command == test ]]; then listing+=(-test); fi
if [[ $("$go" env CGO_ENABLED) == 1 ]]; then
	format='{{if .CgoFiles}}{{.Dir}}/{{end}}'
	folders=$("$go" "${start[@]}" list "${listing[@]}" -buildvcs=false -pgo=off -e -deps -f "$format" "${operands[@]}") || exit
	if [[ $'\n'$folders == *$'\n'"$root"/* ]]; then
		CC="$("$go" env CC) -DUNCACHED_$$_$RANDOM$RANDOM$RANDOM"
		export CC
	fi
fi

if [[ -n $records ]]; then
	# The links are recorded, and their inputs are kept.
	GO_GIVEN_FLAGS=$(mktemp "$records/given.XXXXXX") || exit
	printf '%s\0' "${given[@]}" >"$GO_GIVEN_FLAGS"
	export GOTMPDIR=$records GO_LINK_RECORDS=$records GO_GIVEN_FLAGS
	ours+=(-work "-toolexec=record-go-link $(last -toolexec)")
fi
exec "$go" "${start[@]}" "$command" "${theirs[@]}" "${ours[@]}" "${operands[@]}"
