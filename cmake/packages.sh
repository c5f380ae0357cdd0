# shellcheck shell=bash disable=SC2034
# The packages that each job needs, by Debian's names and by conda-forge's. ./run and CMake read these lines.
debian_build=(ninja-build libopenblas-openmp-dev libtbb-dev libfmt-dev libcli11-dev nlohmann-json3-dev libboost-dev libnlopt-dev libnanoflann-dev zlib1g-dev python3)
conda_build=('gxx>=16' 'cmake>=4.4' ninja openblas 'libopenblas=*=*openmp*' tbb-devel fmt cli11 nlohmann_json libboost-headers nlopt nanoflann zlib python)
debian_python=(python3-dev python3-venv)
conda_python=(pip)
debian_develop=(doctest-dev libeigen3-dev libbenchmark-dev dpkg-dev file git libopenmpi-dev openmpi-bin)
conda_develop=(doctest eigen benchmark git)
debian_lint=(clang-format-22 clang-tidy-22 clang-22 shellcheck)
conda_lint=(clang-format=22 clang-tools=22 shellcheck)
debian_fuzz=(clang-22 libclang-rt-22-dev)
conda_fuzz=(clangxx=22 compiler-rt=22)
debian_arm64=(binutils-aarch64-linux-gnu libc6-dev:arm64 clang-22 qemu-user libopenblas-openmp-dev:arm64 libtbb-dev:arm64 libfmt-dev:arm64 libnlopt-dev:arm64 zlib1g-dev:arm64 libbenchmark-dev:arm64)
