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
    echo "==> $*"
    timeout --verbose --kill-after=10 "$limit" bash -c '"$@"' step "$@"
}
