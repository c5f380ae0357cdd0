#!/usr/bin/env bash
# packaging_test.sh BUILD installed|fetched: builds and runs an outside project.
set -euo pipefail
source_folder=$(realpath "$(dirname "$0")/..")
build=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

outside() {
  cmake -S "$source_folder/tests/outside" -B "$work/outside" -G Ninja "$@"
  cmake --build "$work/outside"
  "$work/outside/first_fit" | grep -E 'near 0\.[78]'
}

if [[ $2 == installed ]]; then
  (cd "$work" && cpack --config "$build/CPackConfig.cmake")
  dpkg-deb --contents "$work"/tapegp_*.deb | grep './usr/bin/tapegp$'
  dpkg-deb --field "$work"/tapegp_*.deb Depends | grep libopenblas-openmp-dev
  tar -tzf "$work"/tapegp-*.tar.gz | grep libtapegp.a

  cmake --install "$build" --prefix "$work/first"
  mv "$work/first" "$work/moved"
  "$work/moved/bin/tapegp" info
  readelf -d "$work/moved/bin/tapegp" | grep -E 'PATH.*openblas-openmp'
  [[ $(ls "$work/moved/include") == tapegp ]]
  # Standard headers have no dot or slash in their names. Only a program that wants MPI includes mpi.hpp.
  if grep -rE --exclude=mpi.hpp '#include' "$work/moved/include" | grep -vE '#include <(tapegp/.*|[a-z_]+)>'; then exit 1; fi
  if grep -rF -e "$source_folder" -e "$work/first" "$work/moved"/lib*/cmake; then exit 1; fi
  outside -DCMAKE_PREFIX_PATH="$work/moved"
else
  commit=$(git -C "$source_folder" rev-parse HEAD) || { echo "Skipped: this is not a git checkout" && exit 77; }
  if command -v clang++-22; then # the other compiler, with g++'s standard library
    export CXX=clang++-22
    CXXFLAGS=--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)") && export CXXFLAGS
  fi
  outside -DTAPEGP_URL="file://$source_folder" -DTAPEGP_TAG="$commit" \
    -DTAPEGP_CUDA=OFF -DTAPEGP_WERROR=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0
fi
