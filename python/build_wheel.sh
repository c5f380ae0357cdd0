#!/usr/bin/env bash
# build_wheel.sh TOOLS OUT: writes a wheel for the CPU that holds every library it needs, and their licences.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# GCC 16's C++ runtime is newer than any that a wheel may count on, so it goes inside.
LDFLAGS="-static-libstdc++ -static-libgcc" pip wheel -q --no-deps -w "$work/plain" -Ccmake.define.TAPEGP_CUDA=OFF "$(dirname "$0")/.."
# Debian's copies come first, as its records say what licence they have.
LD_LIBRARY_PATH=/usr/lib/$(uname -m)-linux-gnu auditwheel repair -w "$work/whole" "$work"/plain/*.whl 2>"$work/log" || { cat "$work/log" >&2 && exit 1; }
wheel unpack -d "$work/open" "$work"/whole/*.whl >/dev/null
root=$(echo "$work"/open/*)
licences=$(echo "$root"/*.dist-info)/licenses/bundled
mkdir -p "$licences"

# What is compiled in, and then the owner of each shared library that was copied.
packages=(libopenblas-openmp-dev libcli11-dev nlohmann-json3-dev libnanoflann-dev
  "$(dpkg -S /usr/include/boost/version.hpp | cut -d: -f1)")
for library in "$root"/tapegp.libs/*; do
  original=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\./\./')
  packages+=("$(dpkg -S "*/$original" | head -n 1 | cut -d: -f1)")
done
echo "This wheel holds code from these packages, unchanged. 'apt-get source NAME=VERSION' gives each one's source on" \
  "$(sed -n 's/^PRETTY_NAME=//p' /etc/os-release). The shared libraries in tapegp.libs may be replaced." >"$licences/README.txt"
for package in "${packages[@]}"; do
  cp -L "/usr/share/doc/$package/copyright" "$licences/$package.txt"
  dpkg-query -W -f '${source:Package}=${source:Version}\n' "$package" | head -n 1 >>"$licences/README.txt"
done
# Those files refer to the texts of common licences.
grep -ohE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$licences"/*.txt | sort -u |
  while read -r text; do [[ ! -f $text ]] || cp -L "$text" "$licences"; done
site=$(python -c 'import nanobind; print(nanobind.__path__[0])')
cp "$(find "$site"-*.dist-info -name LICENSE | head -n 1)" "$licences/nanobind.txt"

mkdir -p "$2"
rm -f "$2"/tapegp-*.whl
wheel pack -d "$2" "$root" >/dev/null
echo "$2"/tapegp-*.whl
