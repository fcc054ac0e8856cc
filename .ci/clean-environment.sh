# Source this, then call install_each_way with a Python version. It installs the last commit through
# git, the sdist and the wheel, each into a new environment outside the checkout, and runs the main
# job there. `python` is then the wheel's environment.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PATH="$scratch/venv/bin:$PATH"
# pip unpacks sources under TMPDIR. To ccache they then look like those of the checkout.
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch SKBUILD_BUILD_DIR=build/wheel
# pip gives pybind11 a new path in each build. With one path, ccache compiles the bindings once.
export CMAKE_ARGS="${CMAKE_ARGS-} -Dpybind11_DIR=$scratch/tools/pybind11/share/cmake/pybind11"

# From a copy, which nothing that the other stages leave behind can get into.
mkdir "$scratch/source"
git ls-files -z | xargs -0 cp --parents --target-directory "$scratch/source"
.venv/bin/python -m build --sdist --outdir "$scratch" "$scratch/source"
sdist=$(echo "$scratch"/*.tar.gz)

pip_install() {
    build/python3.13/bin/python -m pip --python "$scratch/venv" install --quiet --no-compile "$@"
}

install_each_way() {
    local base=build/python$1/bin/python wheel package
    "$base" -m pip install --quiet --upgrade --target "$scratch/tools" pybind11
    "$base" -m pip wheel --quiet --no-deps --wheel-dir "$scratch/$1" "$sdist"
    wheel=$(echo "$scratch/$1"/*.whl)
    "$base" .ci/check_archives.py "$sdist" "$wheel"

    for package in "git+file://$PWD" "$sdist" "$wheel"; do
        "$base" -m venv --clear --without-pip "$scratch/venv"
        pip_install "$package"
        (cd "$scratch" && python "$OLDPWD/examples/train_and_compile.py" >/dev/null)
        treewright --version
        echo "Python $1 ran the main job from $package"
    done
}
