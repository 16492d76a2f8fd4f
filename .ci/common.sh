# Sourced by each check. It leaves the shell in an empty folder outside the checkout.
set -euo pipefail
unset PYTHONDONTWRITEBYTECODE PYTHONPATH VIRTUAL_ENV
export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MPLBACKEND=agg

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# The environment that `python run.py test` sets up.
tools=$(cd "$root" && realpath -m "${KINETICS_VENV:-.venv}")/bin
python3 "$root/run.py" test --version >/dev/null
[[ -x $tools/uv ]] || "$tools/python" -m pip install --quiet uv
uv() { "$tools/uv" --quiet "$@"; }

work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "$*" >&2
    exit 1
}

# Copy the project without what git ignores, so that no earlier build can leak into this one.
copy_source() {
    mkdir "$1"
    git -C "$root" ls-files -z --cached --others --exclude-standard |
        tar -C "$root" --null --ignore-failed-read -T - -cf - | tar -C "$1" -xf -
}

# clean_install FOLDER ARGUMENTS...: a new environment that holds only what the arguments ask for.
clean_install() {
    uv venv --python "$tools/python" "$1"
    uv pip install --python "$1/bin/python" "${@:2}"
}

# check_report FOLDER MODEL...: the models were fitted, have intervals, and are on the page.
check_report() {
    "$tools/python" "$root/.ci/check_report.py" "$@"
}
