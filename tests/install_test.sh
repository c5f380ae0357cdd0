#!/usr/bin/env bash
# install_test.sh wheel|git|conda: installs tapegp afresh in that way, and runs the main job outside the checkout.
set -euo pipefail
source_folder=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
python3 "$source_folder/examples/generate_data.py" >generated.csv

case ${1:?give wheel, git or conda} in
wheel)
  wheel=$source_folder/$("$source_folder/run" wheel)
  python3 -m venv env
  env/bin/pip install -q "$wheel"
  # It may load only its own libraries, and those that every Linux has.
  for binary in env/lib/*/site-packages/{tapegp/_core*.so,tapegp.scripts/tapegp}; do
    ldd "$binary" >loaded
    if grep -vE 'tapegp\.libs|linux-vdso|ld-linux|lib(c|m|mvec|z|dl|pthread|stdc\+\+|gcc_s)\.so' loaded; then exit 1; fi
  done
  for name in openblas nlopt tbb gomp fmt boost nanobind LGPL; do
    compgen -G "env/lib/*/site-packages/tapegp-*.dist-info/licenses/bundled/*$name*" >/dev/null
  done
  ;;
git)
  python3 -m venv env
  env/bin/pip install -q "git+file://$source_folder"
  ;;
conda)
  git clone -q "$source_folder" clone
  TAPEGP_PACKAGES=conda clone/run install "$work/env"
  for binary in env/lib/*/site-packages/tapegp/_core*.so env/bin/tapegp; do
    ldd "$binary" >loaded
    if grep -vE 'build/conda|linux-vdso|ld-linux|lib(c|m|mvec|rt|dl|pthread)\.so' loaded; then exit 1; fi
  done
  ;;
esac

env/bin/tapegp fit generated.csv -o command.tgp
env/bin/tapegp predict command.tgp generated.csv >predicted.csv
env/bin/python - <<'END'
import numpy as np
import tapegp

rows = np.loadtxt("generated.csv", delimiter=",", skiprows=1)
ends = tapegp.Regressor().fit(rows[:, :-1], rows[:, -1]).predict_interval(rows[:, :-1])
np.testing.assert_array_equal(ends, np.loadtxt("predicted.csv", delimiter=",", skiprows=1, usecols=(2, 3)))
assert 0.85 < tapegp.measure(rows[:, -1], ends)["coverage"] < 0.97
END
echo "The $1 install works."
