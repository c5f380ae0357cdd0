# shellcheck shell=bash
# For ./run: finds or installs what a job needs, from Debian's packages or else from conda-forge.
# shellcheck source=cmake/packages.sh
source cmake/packages.sh
conda_prefix=$PWD/build/conda

# packages_of SYSTEM JOB...
packages_of() {
  local job list
  for job in "${@:2}"; do
    list="$1_${job}[@]"
    printf '%s\n' "${!list}"
  done
}

missing_from_debian() {
  local package query status
  packages_of debian "$@" | while read -r package; do
    [[ $package == *:* ]] && query=$package || query=$package:$(dpkg --print-architecture)
    # It fails for whichever of the two names is unknown.
    status=$(dpkg-query -W -f ' ${db:Status-Status} ' "$query" "$package:all" 2>/dev/null || true)
    [[ $status == *' installed '* ]] || echo "$package"
  done
}

# It does not try a password, as clusters report those who do.
can_be_root() { ((EUID == 0)) || { command -v sudo >/dev/null && { [[ " $(id -nG) " =~ \ (sudo|admin|wheel)\  ]] || sudo -n true 2>/dev/null; }; }; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

conda_command() { command -v micromamba || command -v "${MAMBA_EXE:-mamba}" || command -v "${CONDA_EXE:-conda}"; }

# Debian's own compiler and CMake are older than tapegp needs, so the machine must bring them.
has_toolchain() {
  local gcc cmake
  gcc=$("${CXX:-c++}" -dumpversion 2>/dev/null) && cmake=$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }') &&
    printf '%s\n' 16 "$gcc" | sort -VC && printf '%s\n' 4.4 "$cmake" | sort -VC
}

# choose_packages JOB...: prints debian, conda, or own for whatever the machine has.
choose_packages() {
  if [[ -n ${TAPEGP_PACKAGES:-} ]]; then
    echo "$TAPEGP_PACKAGES"
  elif [[ -d $conda_prefix/conda-meta ]]; then
    echo conda
  elif has_toolchain && command -v apt-get >/dev/null && { can_be_root || [[ -z $(missing_from_debian "$@") ]]; }; then
    echo debian
  elif conda_command >/dev/null; then
    echo conda
  else
    {
      echo "tapegp cannot install its dependencies here. Do one of these, and run it again:"
      echo "- Install micromamba or conda, neither of which needs root. It then takes these from conda-forge:"
      echo "    $(packages_of conda "$@" | xargs)"
      if ! has_toolchain; then
        echo "- Put GCC 16 and CMake 4.4 on the PATH."
      elif command -v apt-get >/dev/null; then
        echo "- Ask an administrator to run:"
        echo "    apt-get install $(missing_from_debian "$@" | xargs)"
      fi
      echo "- If you have them in some other way, such as by modules, set TAPEGP_PACKAGES=own."
    } >&2
    return 1
  fi
}

install_from_debian() {
  local missing
  mapfile -t missing < <(missing_from_debian "$@")
  ((${#missing[@]})) || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  [[ ${missing[*]} != *:arm64* ]] || as_root dpkg --add-architecture arm64
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_from_conda() {
  local wanted action=install record=$conda_prefix/tapegp-packages
  mapfile -t wanted < <({ packages_of conda "$@" && cat "$record" 2>/dev/null; } | sort -u)
  if [[ ${wanted[*]} != "$(xargs 2>/dev/null <"$record")" ]]; then
    echo "Installing into build/conda, from conda-forge: ${wanted[*]}" >&2
    [[ -d $conda_prefix/conda-meta ]] || action=create
    "$(conda_command)" "$action" -y -q -p "$conda_prefix" --override-channels -c conda-forge "${wanted[@]}" >&2
    printf '%s\n' "${wanted[@]}" >"$record"
  fi
  export CONDA_PREFIX=$conda_prefix PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix CXX=$conda_prefix/bin/c++
}

# need JOB...
need() {
  packages=$(choose_packages "$@")
  case $packages in
  debian) install_from_debian "$@" ;;
  conda) install_from_conda "$@" ;;
  own) ;;
  *) echo "TAPEGP_PACKAGES is '$packages'; choose debian, conda or own." >&2 && return 2 ;;
  esac
}

# Makes build/python, with the tools that check the Python package.
need_python_tools() {
  cmp -s python/requirements.txt build/python/requirements.txt && return
  python3 -m venv build/python
  build/python/bin/pip install -q -r python/requirements.txt >&2
  cp python/requirements.txt build/python
}
