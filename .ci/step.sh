# Shared by the scripts of this folder.

# with_loom COMMAND...: runs a cargo command on loom's atomics, in a build folder of its own.
with_loom() {
    RUSTFLAGS="--cfg loom" CARGO_TARGET_DIR=target/loom "$@"
}
export -f with_loom

# step SECONDS COMMAND...: runs the command, and fails if it takes longer than that.
step() {
    local limit=$1
    shift
    echo "==> [$((SECONDS / 60)) min] $*"
    timeout --verbose --kill-after=10 "$limit" bash -c '"$@"' step "$@"
}

# install_from_debian PACKAGE...: installs them, unless they are there.
install_from_debian() {
    dpkg --status "$@" &> /dev/null && return
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    test $EUID = 0 || apt=(sudo "${apt[@]}")
    step 300 "${apt[@]}" update
    step 600 "${apt[@]}" install --yes --no-install-recommends "$@"
}

# with_oldest_rust NAME PACKAGE...: puts the oldest supported Rust first on the path. It is
# installed under that name, from conda-forge, with those further packages.
with_oldest_rust() {
    local tools=$PWD/target/$1
    test -x "$tools/bin/cargo" ||
        step 600 micromamba create --quiet --yes --prefix "$tools" --channel conda-forge \
            rust=1.85.0 "${@:2}"
    export PATH=$tools/bin:$PATH
    rustc --version | grep -F 'rustc 1.85.0'
}
