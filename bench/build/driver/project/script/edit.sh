
	# These files name a compiler or the project by an absolute path. They are changed until the build ends.
	saved=$(mktemp -d "$work/saved.XXXXXX")
	trap 'cp -pR "$saved"/. "$SHIP_ROOT"' EXIT
	root=$(printf '%s\n' "$SHIP_ROOT" | sed 's/[\\&#]/\\&/g')
	for file in {{.Edited}}; do
		[ -f "$file" ] || continue
		cp -p --parents "$file" "$saved"
		sed -E -e {{.Rehome}} -e {{.Unpath}} "$saved/$file" >"$file"
		touch -r "$saved/$file" "$file"
	done
