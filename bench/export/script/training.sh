# What `build.sh --train` does. The new profiles serve for one build, and replace none of the kept ones.

cp -R "$SHIP_PROFILES" "$work/profiles"
chmod -R u+w "$work/profiles"
SHIP_PROFILES=$work/profiles copy=$work/copy$SHIP_ROOT raw=$work/raw

# make_copy: copies the project for a training, amid links to its neighbours, so that ../x is found.
make_copy() {
	rm -rf "$work/copy"
	mkdir -p "$copy"
	tar -cf - --exclude=.git . | tar -xf - -C "$copy"
	above=$SHIP_ROOT
	while [ -n "$above" ]; do
		above=${above%/*}
		# The way down to the copy is there already.
		ln -s "$above"/* "$work/copy$above/" 2>/dev/null || true
	done
	forget_profiles
}

in_copy() (
	cd "$copy"
	SHIP_ROOT=$copy BUILD=$copy
	"$@"
)

forget_profiles() {
	rm -rf "$raw"
	mkdir "$raw"
}

# train COMMAND...: runs the training with COMMAND before the program.
train() {
	echo 'build.sh: training' >&2
	in_copy run_training "$@" </dev/null
	[ -n "$(find "$raw" -type f -size +0)" ] || fail 'training wrote no profile'
}

# start_server START READY COMMAND...
start_server() {
	export PORT="${PORT:?set it to a free port, for the server that is trained}"
	starting=$1 ready=$2 tries=0
	shift 2
	"$@" sh -c "echo \$\$ >\"\$0\"; $starting" "$work/server" &
	server=$!
	trap 'kill "$(cat "$work/server")"' EXIT
	until sh -c "$ready" >/dev/null 2>&1; do
		tries=$((tries + 1))
		[ $tries -lt 600 ] && kill -0 $server || fail 'the server did not get ready'
		sleep 0.1
	done
}

# stop_server STOP
stop_server() {
	SERVER=$(cat "$work/server") sh -c "$1"
	# It may end by the signal that it was sent.
	wait $server || true
	trap - EXIT
}
