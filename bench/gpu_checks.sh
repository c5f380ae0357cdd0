#!/usr/bin/env bash
# gpu_checks.sh [RESULTS_FILE]: checks and times the CUDA backend from an unpacked bundle, in under 8 minutes.
# It goes on after a failure, and exits with 1 if there was one.
set -uo pipefail
results=$(realpath "${1:-gpu-results.txt}") && : >"$results" || exit 2
cd "$(dirname "$0")" || exit 2
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
PATH=$PATH:/usr/local/cuda/bin
ours=(env "LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" TAPEGP_TEST_DEVICE=cuda)
tests=(bin/tapegp_tests --no-skip --no-intro --abort-after=10)
log=$(mktemp)
trap 'rm -f "$log"' EXIT
failures=() gaps=()
deadline=0 # each stage moves it on, so a stage that hangs leaves the later ones their time

# within SECONDS COMMAND...: leaves the output in $log, and if the command fails, the reason in $reason.
within() {
  local left=$((deadline - SECONDS))
  : >"$log"
  reason="not run, as its stage was out of time"
  ((left > 0)) || return
  { timeout --signal=KILL "$(($1 < left ? $1 : left))" "${@:2}" >"$log" 2>&1; } 2>/dev/null
  local status=$?
  reason="exit status $status"
  ((status != 137)) || reason="out of time, or killed"
  ! grep -Eq 'test cases: +0 \|' "$log" || { reason="no test matched" && return 1; }
  return $status
}

# check NAME SECONDS COMMAND...
check() {
  local start=$SECONDS verdict=passed
  printf '\n== %s\n' "$1"
  within "${@:2}" || { verdict="FAILED: $reason" && failures+=("$1: $reason"); }
  awk -v lines="$(wc -l <"$log")" 'NR <= 60 || NR > lines - 10 { print; next } NR == 61 { print "[cut]" }' "$log"
  echo "-- $verdict, $((SECONDS - start)) s"
}

suite() { check "$1" "$2" "${ours[@]}" "${tests[@]}" "--test-suite=$3"; }
run_case() { check "$1" "$2" "${ours[@]}" bin/tapegp_bench --benchmark_min_time=0.01 --benchmark_format=csv "${@:3}"; }

versions() {
  deadline=25
  echo "tapegp commit $(cat commit.txt), $(date -u +%F)"
  grep -m1 'model name' /proc/cpuinfo
  within 5 nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv
  cat "$log"
  check "versions" 10 "${ours[@]}" bin/tapegp info
  ! grep -q 'none usable' "$log" || failures+=("$(grep 'none usable' "$log")")
  run_case "a kernel, gemm and potrf" 15 call/{covariance,gemm,cholesky}/cuda/f64/rows:256
}

# sanitize TOOL SECONDS TEST_CASES
sanitize() {
  check "compute-sanitizer $1" "$2" "${ours[@]}" compute-sanitizer --tool "$1" --error-exitcode 1 "${tests[@]}" "--test-case=$3"
}

sanitizers() {
  deadline=125
  command -v compute-sanitizer >/dev/null || { gaps+=("compute-sanitizer is not installed") && return; }
  local small="covariance,potrf flags*,rearranging*,a constant column*"
  sanitize memcheck 45 "$small,gemm*,trmm*,potrf and potri*"
  sanitize initcheck 25 "$small"
  # Our kernels have no shared memory or barriers, so these two concern our use of the libraries.
  sanitize racecheck 15 "potrf flags*"
  sanitize synccheck 15 "potrf flags*"
}

correctness() {
  deadline=275
  suite "each call against plain loops, with indefinite and NaN input" 30 backend
  suite "parity with the CPU, and gradient checks" 45 gradients
  suite "replay against eager, fits against the CPU, flat memory" 45 gpu
  suite "known answers, kernels, the tape and training" 25 "known answers,kernels,tape,training"
  suite "every model, with equal bits from run to run" 35 "models,local,model files"
  for device in cuda cpu; do
    check "a study of generated data on $device" 15 "${ours[@]}" bin/tapegp study generated.csv --seeds 42 --device $device
  done
  run_case "exact training on 50,000 rows (20 GB)" 30 step/ne-gp/cuda/f64/rows:50000
}

# Cases are written with @ for the device and dtype.
call_cases=(
  call/{gemm,covariance}/@/rows:4096 call/cholesky/@/rows:{32,64,128,256}/batch:512
  call/cholesky/@/rows:{256,1024,4096,16384} step/ne-svgp/@/batch:256/inducing:128/replay:0
)
model_cases=(
  step/{ne-svgp,svgp}/@/batch:256/inducing:128 step/ne-svgp/@/batch:1024/inducing:512 step/{ne-gp,gp}/@/rows:2048
  predict/{ne-gp,gp}/@/rows:2048/queries:10000 predict/{ne-svgp,svgp}/@/queries:100000 step/ne-gp/@/rows:16384
)

# Fills $peer with GPyTorch's time for each model case and dtype, from one process, since it is slow to start.
time_peer() {
  local name job model sizes calls=
  for name in "${model_cases[@]}"; do
    IFS=/ read -r job model _ sizes <<<"${name//:/=}"
    for dtype in f32 f64; do calls+="$job --model=$model --dtype=$dtype --${sizes//\// --} --device=cuda --seconds=0.2"$'\n'; done
  done
  within 50 python3 gpytorch_peer.py - <<<"${calls%$'\n'}" || gaps+=("GPyTorch: $reason; $(tail -n 1 "$log")")
  mapfile -t peer < <(sed -n 's/^{"ms": \(.*\)}$/\1/p' "$log")
  grep '^GPyTorch [0-9]' "$log"
}

# time_case CASE: sets $ms, or $reason.
time_case() {
  within 20 "${ours[@]}" bin/tapegp_bench --benchmark_min_time=0.1 --benchmark_format=csv "$1"
  reason="$1: $reason $(sed -n 's/.*,true,//p' "$log")"
  ms=$(awk -F, '/^"/ { print $3 }' "$log")
  [[ -n $ms ]]
}

# row CASE DTYPE [GPYTORCH_MS]
row() {
  time_case "${1/@/cuda/$2}" || failures+=("$reason")
  local gpu=$ms
  [[ -z $gpu ]] || time_case "${1/@/cpu/$2}" || gaps+=("$reason")
  awk -v name="${1/\/@/}" -v dtype="$2" -v cpu="$ms" -v gpu="$gpu" -v peer="${3:-}" '
    function ms(x) { return x == "" ? "-" : sprintf(x + 0 < 1000 ? "%.4g" : "%.0f", x) }
    function ratio(x) { return x == "" || gpu == "" ? "-" : sprintf("%.1f", x / gpu) }
    BEGIN { printf "| %s | %s | %s | %s | %s | %s | %s |\n", name, dtype, ms(cpu), ms(gpu), ratio(cpu), ms(peer), ratio(peer) }'
}

timings() {
  deadline=470
  local name i=0
  printf '\n== timings\n'
  time_peer
  echo '| Case | dtype | cpu ms | cuda ms | cpu / cuda | GPyTorch on cuda, ms | GPyTorch / cuda |'
  echo '|---|---|---|---|---|---|---|'
  for name in "${call_cases[@]}"; do
    for dtype in f32 f64; do row "$name" $dtype; done
  done
  for name in "${model_cases[@]}"; do
    for dtype in f32 f64; do row "$name" $dtype "${peer[i++]:-}"; done
  done
}

main() {
  versions
  sanitizers
  correctness
  timings
  printf '\n== %s failures and %s gaps, in %s s\n' "${#failures[@]}" "${#gaps[@]}" "$SECONDS"
  printf '%s\n' "${failures[@]/#/FAILED: }" "${gaps[@]/#/not measured: }"
  ((${#failures[@]} == 0))
}

main 2>&1 | tee "$results"
