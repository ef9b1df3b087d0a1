# Runs a project's own build with cc, beside this file, in the place of its compiler.

# build_project FLAGS COMMAND
build_project() (
	# The links stay, since CMake remembers its compiler's path.
	bin=$SHIP_ROOT/.ship/bin
	mkdir -p "$bin"
	for name in {{.Names}}; do
		ln -sf "$SHIP_HERE/support/cc" "$bin/$name"
	done

	if [ "$SHIP_ROOT" = "${copy-}" ]; then
		# This is a copy for training, and these remember the original's path.
		find . -depth -type d \( -name CMakeFiles -o \
			\( -exec test -d {}/meson-private \; -o -exec test -f {}/CMakeCache.txt -a ! -f {}/CMakeLists.txt \; \) \
			! -name . \) -exec rm -rf {} \;
		find . -name CMakeCache.txt -delete
	fi

	# Whatever was compiled here before is made to look out of date.
	rm -f {{.Program}}
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.lo' -o -name '*.a' -o -name '*.so' -o \
		-name '*.so.[0-9]*' \) -exec touch -t 197001020000 {} +
{{.EditBuildFiles}}
	unset CFLAGS CXXFLAGS CPPFLAGS FFLAGS FCFLAGS F77FLAGS F90FLAGS LDFLAGS LDLIBS LIBS MAKEFLAGS MAKELEVEL
	unset CMAKE_C_COMPILER_LAUNCHER CMAKE_CXX_COMPILER_LAUNCHER
{{.Exports}}	export SHIP_FLAGS="$SHIP_HERE/$1" SHIP_COMPILED="$work/compiled" PATH="$bin:$PATH" {{.Wrapped}}
	rm -f "$SHIP_COMPILED"
	sh -c "$2"
	[ -e "$SHIP_COMPILED" ] ||
		fail 'the build compiled nothing with the flags. Is it configured for another compiler? Use a clean copy'
)
