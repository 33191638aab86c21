# Shared by the scripts that run other people's crates on our patches. They are copied from
# cargo's cache into the build folder, and never into the repository.

checkout=$PWD
suites=$checkout/target/suites
export CARGO_TARGET_DIR=$checkout/target/compat CARGO_PROFILE_DEV_DEBUG=line-tables-only

# take NAME VERSION: copies that package as it was published, and goes into the copy.
take() {
    cargo info --quiet --registry crates-io "$1@$2" > /dev/null
    local sources=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$1-$2")
    rm -rf "${suites:?}/$1"
    mkdir -p "$suites"
    cp -a "${sources[0]}" "$suites/$1"
    cd "$suites/$1"
    echo '[workspace]' >> Cargo.toml
}

# without NAME: drops a dev-dependency that only the package's benchmarks need.
without() {
    sed -i "/^\[dev-dependencies\.$1\]/,/^\$/d" Cargo.toml
}

# The packages that stand in for rayon's. With `rayon` goes `rayon-core`.
declare -A folder_of=([rayon-core]=$checkout/compat [rayon]=$checkout/compat/rayon)

# uses_ours PACKAGE [OPTION...]: that dependency is the one in this checkout. cargo only warns if it
# is not.
uses_ours() {
    cargo tree "${@:2}" --invert "$1" --depth 0 | grep -F "(${folder_of[$1]})"
}

# patch_it PACKAGE [OPTION...]: patches that dependency. Options turn on features that use it.
patch_it() {
    sed -i '/^\[patch.crates-io\]/,$d' Cargo.toml
    echo '[patch.crates-io]' >> Cargo.toml
    for package in $(printf '%s\n' rayon-core "$1" | uniq); do
        echo "$package = { path = \"${folder_of[$package]}\" }" >> Cargo.toml
    done
    cargo update --quiet "$1"
    uses_ours "$@"
}
