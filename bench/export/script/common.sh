# The functions that build.sh calls.

fail() {
	printf 'build.sh: %s\n' "$*" >&2
	exit 1
}

# start LANDMARK OPTION...: reads the options, and makes sure of the folder.
start() {
	landmark=$1 train=false finish_only=false SHIP_FORCE=false
	shift
	for option; do
		case $option in
		--train) train=true ;;
		--finish) finish_only=true ;;
		--force) SHIP_FORCE=true ;;
		-h | --help) sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" && exit ;;
		*) fail "unknown option $option; see --help" ;;
		esac
	done
	if $train && $finish_only; then fail '--train builds the program itself, so it cannot go with --finish'; fi
	cd -P .
	[ -e "./$landmark" ] || [ -e "$landmark" ] || fail "run this in the project's folder, which has $landmark"
	work=$(mktemp -d)
	work=$(cd "$work" && pwd -P)
	trap 'rm -rf "$work"' EXIT
	trap 'exit 130' HUP INT TERM
	JOBS=${JOBS:-$(nproc)}
	export SHIP_HERE SHIP_FORCE JOBS SHIP_ROOT="$PWD" BUILD="$PWD" SHIP_PROFILES="$SHIP_HERE/profiles"
	# What a build runs must add nothing to a profile.
	export GCOV_PREFIX="$work/discarded" LLVM_PROFILE_FILE="$work/discarded/%m" LC_ALL=C
	# A compiler cache could serve stale objects, and another host may have another compiler.
	export CCACHE_DISABLE=1 BUILDCACHE_DISABLE=1 ICECC=disable DISTCC_HOSTS=localhost DISTCC_NO_REWRITE_CROSS=1
}

# find_tool VARIABLE PATH [VERSION]: exports VARIABLE as the tool that was at PATH. It may now be on
# $PATH instead, or wherever VARIABLE already says.
find_tool() {
	variable=$1 name=${2##*/} version=${3-} other=''
	eval "given=\${$variable-}"
	if [ -n "$given" ]; then set -- "$given"; else set -- "$2" "$name" "$name-${version%%.*}"; fi
	for candidate; do
		candidate=$(command -v "$candidate") || continue
		case $candidate in /*) ;; *) candidate=$PWD/$candidate ;; esac
		if [ -z "$version" ] || { "$candidate" --version || "$candidate" version; } 2>&1 | grep -qwF "$version"; then
			export "$variable=$candidate"
			return
		fi
		other=${other:-$candidate}
	done
	[ -n "$other" ] || fail "${given:-$name${version:+ $version}} is not installed; set $variable to its path"
	"${SHIP_FORCE:-false}" ||
		fail "$other is not version $version, which was measured; set $variable to that, or pass --force"
	printf 'build.sh: %s is not version %s, which was measured\n' "$other" "$version" >&2
	export "$variable=$other"
}

# find_optional_tool is the same for one that the build may never call.
find_optional_tool() {
	if (find_tool "$@") 2>/dev/null; then find_tool "$@"; else unset "$1"; fi
}

# list_functions FILE...: prints the name and size of each, in the order of their addresses.
list_functions() {
	command -v nm >/dev/null || fail 'nm is not installed; install binutils'
	for file; do
		[ -f "$file" ] || fail "the build made no $file"
		LC_ALL=C nm -n -S -t d --defined-only "$file" 2>/dev/null |
			awk 'NF == 4 && $3 ~ /^[tTwW]$/ { sub(/\.llvm\.[0-9]+/, "", $4); print $4, $2 + 0 }'
	done
}

# has_measured_functions FILE...: otherwise it names some that differ.
has_measured_functions() {
	list_functions "$@" >"$work/functions"
	if cmp -s "$SHIP_HERE/measured/functions.txt" "$work/functions"; then return; fi
	changed=$(diff "$SHIP_HERE/measured/functions.txt" "$work/functions" |
		awk '/^[<>]/ && !seen[$2]++ && ++n <= 5 { printf " %s", $2 } END { if (n > 5) printf " and %d more", n - 5 }')
	printf 'build.sh: this is not the code that was measured. These functions differ:%s\n' "$changed" >&2
	return 1
}

# require_fit ADVICE PROGRAM LIBRARY...: stops unless they have the code that the profiles are of.
require_fit() {
	advice=$1
	shift
	if has_measured_functions "$@" || $SHIP_FORCE; then return; fi
	$finish_only || rm -f "$1"
	fail "the profiles no longer fit. $advice, or pass --force to use them anyway"
}
