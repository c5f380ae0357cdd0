#!/usr/bin/env bash
# gpu_checks.sh [RESULTS_FILE]: checks and times the CUDA backend from an unpacked bundle, in under 8 minutes.
# It goes on after a failure, and exits with 1 if there was one.
set -uo pipefail
results=$(realpath "${1:-gpu-results.txt}")
cd "$(dirname "$0")" || exit 1
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
ours=(env "LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" TAPEGP_TEST_DEVICE=cuda)
failures=()
deadline=0 # each stage moves it on, so a stage that hangs leaves the later ones their time

# within SECONDS COMMAND...
within() {
  local left=$((deadline - SECONDS))
  ((left > 0)) || return 124
  timeout --kill-after=2 "$(($1 < left ? $1 : left))" "${@:2}"
}

# check NAME SECONDS COMMAND...
check() {
  local start=$SECONDS
  printf '\n== %s\n' "$1"
  within "$2" "${@:3}" 2>&1 | awk 'NR <= 80'
  local status=${PIPESTATUS[0]} verdict=passed
  ((status == 0)) || verdict="FAILED with status $status"
  ((status != 124)) || verdict="FAILED: out of time"
  ((status == 0)) || failures+=("$1")
  echo "-- $verdict, $((SECONDS - start)) s"
}

tests=(bin/tapegp_tests --no-skip --no-intro --abort-after=10)
suite() { check "$1" "$2" "${ours[@]}" "${tests[@]}" "${@:3}"; }

versions() {
  deadline=20
  echo "tapegp commit $(cat commit.txt), $(date -u +%F)"
  grep -m1 'model name' /proc/cpuinfo
  check "driver" 5 nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv
  check "versions" 5 "${ours[@]}" bin/tapegp info
  check "a kernel, gemm and potrf" 15 "${ours[@]}" bin/tapegp_bench --benchmark_min_time=0.01 \
    call/{covariance,gemm,cholesky}/cuda/f64/rows:256
}

sanitizers() {
  deadline=110
  if ! command -v compute-sanitizer >/dev/null; then
    printf '\n== compute-sanitizer is not installed: skipped\n'
    return
  fi
  for tool in memcheck initcheck racecheck synccheck; do
    check "compute-sanitizer $tool" 30 "${ours[@]}" compute-sanitizer --tool "$tool" --error-exitcode 1 "${tests[@]}" \
      "--test-case=covariance,potrf flags*,rearranging*,a constant column*"
  done
}

correctness() {
  deadline=250
  suite "each call against plain loops, with indefinite and NaN input" 40 --test-suite=backend
  suite "parity with the CPU, and gradient checks" 60 --test-suite=gradients
  suite "known answers, the tape and training" 20 "--test-suite=known answers,tape,training"
  suite "replay against eager, fits against the CPU, flat memory" 50 --test-suite=gpu
  suite "every model, with equal bits from run to run" 30 --test-suite=models
  for device in cuda cpu; do
    check "a study of generated data on $device" 20 "${ours[@]}" bin/tapegp study generated.csv --seeds 42 --device $device
  done
}

# our_ms CASE DEVICE DTYPE
our_ms() {
  within 20 "${ours[@]}" bin/tapegp_bench --benchmark_min_time=0.1 --benchmark_format=csv "${1/\/@//$2/$3}" 2>/dev/null |
    awk -F, 'NR == 2 { print $3 }'
}

# Each case's line holds GPyTorch's time, if it is installed. One process times them all, since it is slow to start.
peer_times() {
  local name job model sizes
  for name in "${model_cases[@]}"; do
    IFS=/ read -r job model _ sizes <<<"$name"
    sizes=${sizes//:/=}
    for dtype in f32 f64; do echo "$job --model=$model --dtype=$dtype --${sizes//\// --} --device=cuda --seconds=0.2"; done
  done | within 50 python3 gpytorch_peer.py - 2>/dev/null
}

model_cases=(
  step/{ne-svgp,svgp}/@/batch:256/inducing:128 step/ne-svgp/@/batch:1024/inducing:512
  step/{ne-gp,gp}/@/rows:2048
  predict/{ne-gp,gp}/@/rows:2048/queries:10000 predict/{ne-svgp,svgp}/@/queries:100000
  step/ne-gp/@/rows:16384
)

# row CASE DTYPE [GPYTORCH_MS]
row() {
  local gpu cpu=
  gpu=$(our_ms "$1" cuda "$2")
  [[ -n $gpu ]] && cpu=$(our_ms "$1" cpu "$2") || failures+=("timing $1 $2")
  awk -v name="${1/\/@/}" -v dtype="$2" -v cpu="$cpu" -v gpu="$gpu" -v peer="${3:-}" '
    function ms(x) { return x == "" ? "-" : sprintf("%.4g", x) }
    function ratio(x) { return x == "" || gpu == "" ? "-" : sprintf("%.1f", x / gpu) }
    BEGIN { printf "| %s | %s | %s | %s | %s | %s | %s |\n", name, dtype, ms(cpu), ms(gpu), ratio(cpu), ms(peer), ratio(peer) }'
}

timings() {
  deadline=460
  printf '\n== timings\n| Case | dtype | cpu ms | cuda ms | cpu / cuda | GPyTorch on cuda, ms | GPyTorch / cuda |\n'
  echo '|---|---|---|---|---|---|---|'
  local peer name i=0
  mapfile -t peer < <(peer_times | tr -dc '0-9.e+\n-')
  for name in "${model_cases[@]}"; do
    for dtype in f32 f64; do row "$name" $dtype "${peer[i++]:-}"; done
  done
  for name in call/{gemm,covariance}/@/rows:4096 call/cholesky/@/rows:{32,64,128,256}/batch:512 \
    call/cholesky/@/rows:{256,1024,4096,16384}; do
    for dtype in f32 f64; do row "$name" $dtype; done
  done
  row step/ne-svgp/@/batch:256/inducing:128/replay:0 f64
}

main() {
  versions
  sanitizers
  correctness
  timings
  printf '\n== %s failures in %s s\n' "${#failures[@]}" "$SECONDS"
  ((${#failures[@]} == 0)) || printf '%s\n' "${failures[@]}"
  ((${#failures[@]} == 0))
}

main 2>&1 | tee "$results"
