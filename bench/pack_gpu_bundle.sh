#!/usr/bin/env bash
# pack_gpu_bundle.sh BUILD: writes BUILD/gpu-bundle.tar.gz.
set -euo pipefail
source_folder=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
bundle=$build/gpu-bundle
most_bytes=40000000

rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib,reference}
cp "$build"/{tapegp,tests/tapegp_tests,bench/tapegp_bench} "$bundle/bin"
cp "$source_folder"/bench/{gpu_checks.sh,gpytorch_peer.py,peer_likelihoods.py,peer_timing.py} "$bundle"
cp "$source_folder"/tests/reference/*.json "$bundle/reference"
cp -r "$source_folder/tests/samples" "$bundle"
python3 "$source_folder/examples/generate_data.py" >"$bundle/generated.csv"
git -C "$source_folder" describe --always --dirty >"$bundle/commit.txt" || true

# Every library that they load, except those of the C runtime.
ldd "$bundle"/bin/* | awk '$2 == "=>" && $1 !~ /^lib(c|m|mvec|dl|rt|pthread)\.so/ { print $1, $3 }' | sort -u |
  while read -r name path; do cp -L "$path" "$bundle/lib/$name"; done

tar -czf "$bundle.tar.gz" -C "$build" gpu-bundle
bytes=$(stat -c %s "$bundle.tar.gz")
echo "$bundle.tar.gz: $((bytes / 1000000)) MB. Unpack it on the GPU machine, and run gpu-bundle/gpu_checks.sh RESULTS_FILE."
((bytes < most_bytes)) || {
  echo "That is over the limit of $((most_bytes / 1000000)) MB." >&2
  exit 1
}
