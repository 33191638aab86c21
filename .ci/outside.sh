# Shared by the scripts that run other people's crates on our rayon-core. They are copied from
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

# uses_ours [OPTION...]: the package's rayon-core is the one in this checkout. cargo only warns
# if it is not.
uses_ours() {
    cargo tree "$@" --invert rayon-core --depth 0 | grep -F "rayon-core v1.13.0 ($checkout/compat)"
}

# patch_it [OPTION...]: gives the package our rayon-core. Options turn on features that use it.
patch_it() {
    printf '[patch.crates-io]\nrayon-core = { path = "%s/compat" }\n' "$checkout" >> Cargo.toml
    cargo update --quiet rayon-core
    uses_ours "$@"
}
