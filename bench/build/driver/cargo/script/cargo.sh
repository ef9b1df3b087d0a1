# Runs a project's own build with rustc, beside this file, in the place of the compiler.

# cargo does not know of the flags that the wrapper adds. Without its fingerprints, it reuses no crate.
forget_crates() {
	find . -name .git -prune -o -type d -name .fingerprint -prune -exec rm -rf {} +
}

# build_with_cargo FLAGS COMMAND NAME=VALUE...
build_with_cargo() (
	flags=$1 command=$2
	shift 2
	bin=$work/bin
	mkdir -p "$bin"
	ln -sf "$SHIP_HERE/support/rustc" "$bin/rustc"
	ln -sf "$SHIP_CARGO" "$bin/cargo"

	unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_RUSTFLAGS MAKEFLAGS MAKELEVEL
	unset CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR
	export SHIP_FLAGS="$SHIP_HERE/$flags" SHIP_COMPILED="$work/compiled" PATH="$bin:$PATH"
	export RUSTC="$bin/rustc" CARGO_BUILD_JOBS="$JOBS" "$@"
	rm -f "$SHIP_COMPILED"
	forget_crates
	trap forget_crates EXIT
	sh -c "$command"
	[ -e "$SHIP_COMPILED" ] || fail 'the build compiled nothing with the flags. Does it name another rustc?'
)
