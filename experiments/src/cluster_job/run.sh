#!/usr/bin/env bash
#SBATCH --job-name=collsim
#SBATCH --nodes=@NODES@
#SBATCH --exclusive
#SBATCH --time=@MINUTES@
#
# Written by collsim. Load the MPI library that your programs use, and put this folder where all nodes can read it.
# Then run `sbatch run.sh` in it, or `bash run.sh` wherever mpirun reaches the nodes. Run it again to finish a job that
# was cut short. These variables may hold a command with options:
#
#   MPICC          the compiler (mpicc)
#   MPIRUN         the launcher (mpirun), such as 'srun --mpi=pmix' or 'mpirun --hostfile /home/me/hosts'
#   STEP_SECONDS   how long one launch may take (600)
set -u
job=@JOB@
nodes=@NODES@

# Slurm runs a copy of this script, so its own path may not lead to the folder.
submitted=$([ -n "${SLURM_JOB_ID:-}" ] && scontrol show job "$SLURM_JOB_ID" 2>/dev/null | sed -n 's/^ *Command=//p')
for folder in "$(dirname -- "$0")" "$(dirname -- "$submitted")" "${SLURM_SUBMIT_DIR:-.}" ""; do
  [ -n "$folder" ] || { echo "start this script in the folder that collsim wrote" >&2; exit 2; }
  grep -qs "$job" "$folder/job.json" && cd -- "$folder" && break
done

read -ra mpicc <<<"${MPICC:-mpicc}"
read -ra mpirun <<<"${MPIRUN:-mpirun}"
command -v "${mpirun[0]}" >/dev/null || { echo "there is no ${mpirun[0]}: load the MPI library, or set MPIRUN" >&2; exit 2; }
launcher=$("${mpirun[0]}" --version 2>&1)
mkdir -p results programs || exit 1
env | grep -E '^(OMPI_MCA_coll|MPIR_CVAR_.*(COLL|ALGORITHM)|I_MPI_ADJUST)' >results/settings.txt
# Open MPI's site and user may have set them in files too.
ompi_info=$(dirname -- "$(command -v "${mpirun[0]}")")/ompi_info
[[ $launcher == *"Open MPI"* || $launcher == *OpenRTE* ]] &&
  timeout 60 "$ompi_info" --param coll tuned --level 9 --parsable 2>/dev/null |
  sed -n 's/^mca:coll:tuned:param:\([a-z_]*\):source:file (\(.*\))$/\1=(in \2)/p' >>results/settings.txt
unfinished=0

# build PROGRAM [SOURCE]
build() {
  "${mpicc[@]}" -O2 -std=gnu11 benchmark.c "${@:2}" -o "programs/$1" ||
    { echo "cannot compile the benchmark: load the MPI library, or set MPICC" >&2; exit 2; }
}

# step NAME PLAN PROGRAM SETTINGS RANKS RANKS_PER_NODE [OPTIONS THAT PLACE THE RANKS]
step() {
  local name=$1 plan=$2 program=$3 settings=$4 ranks=$5 per_node=$6 place bind at
  grep -qsx '"end"' "results/$name.jsonl" && return
  case $launcher in
    slurm*) place=(--nodes $(((ranks + per_node - 1) / per_node)) --ntasks-per-node "$per_node") bind=--cpu-bind=cores ;;
    *"Open MPI"* | *OpenRTE*) place=(--map-by "ppr:$per_node:node") bind="--bind-to core:overload-allowed" ;;
    *Intel*) place=(-ppn "$per_node") bind= ;;
    *) place=(-ppn "$per_node") bind="-bind-to core" ;;
  esac
  [ $# -gt 6 ] && place=("${@:7}")
  # A launcher refuses a second binding, and the one in MPIRUN holds.
  for at in "${!place[@]}"; do
    [[ ${place[at]} == *-bind-to ]] && bind=${place[*]:at} && place=("${place[@]:0:at}") && break
  done
  [[ ${mpirun[*]} == *-bind* ]] && bind=
  echo "$name"
  rm -f "results/$name.jsonl"
  (
    [ "$settings" = none ] || . "settings/$settings.sh" || exit
    exec timeout --foreground --kill-after=20 "${STEP_SECONDS:-600}" "${mpirun[@]}" -n "$ranks" "${place[@]}" $bind \
      "./programs/$program" "plans/$plan" "results/$name.jsonl"
  ) </dev/null >"results/$name.log" 2>&1
  grep -qsx '"end"' "results/$name.jsonl" && return
  unfinished=$((unfinished + 1))
  echo "$name did not finish; results/$name.log ends with:" >&2
  tail -n 8 "results/$name.log" >&2
  return 1
}

# describe FILE COMMAND... keeps what a tool says of the fabric, if it is there and the user may run it.
describe() {
  [ -s "results/$1" ] || timeout 120 "${@:2}" </dev/null >"results/$1" 2>/dev/null || rm -f "results/$1"
}

build benchmark
@STEPS@
[ "$unfinished" = 0 ] || { echo "launches that did not finish: $unfinished. Run this again to repeat only those." >&2; exit 1; }
echo "finished"
