# Source this with a Python version: `python` is then a new environment outside the checkout.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"build/python$1/bin/python" -m venv "$scratch/venv"
PATH="$scratch/venv/bin:$PATH"
# pip unpacks sources under TMPDIR. To ccache they then look like those of the checkout.
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch SKBUILD_BUILD_DIR=build/wheel

run_main_job() {
    (cd "$scratch" && python "$OLDPWD/examples/train_and_compile.py" >/dev/null)
    treewright --version
}
