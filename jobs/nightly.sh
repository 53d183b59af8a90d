#!/bin/bash
# For scrontab: sweeps the idle nodes, merges the result, and exports it for Prometheus.
#
#   nightly.sh FOLDER [RUN-OPTION...]
#
# FOLDER gets sweeps/TIME, the merged result current, toposweep.prom and the jobs' log. The program is
# $TOPOSWEEP, else that of the same prefix or checkout, else the one in PATH. The jobs go to the
# partition of the job that runs this; SBATCH_* variables set their other options.
set -eu

refuse() {
    echo "toposweep: $1" >&2
    exit 2
}

# Exit status 3 is a result that was kept apart. The export is still due.
publish() {
    "$TOPOSWEEP" merge current "$1" -o current || [ $? = 3 ]
    "$TOPOSWEEP" export current --format prometheus >toposweep.prom.new
    mv toposweep.prom.new toposweep.prom
}

if [ "${1:-}" = --publish ]; then
    publish "$2"
    exit
fi

[[ -n ${1:-} && $1 != -* ]] || refuse "usage: nightly.sh FOLDER [RUN-OPTION...]"
script=$(readlink -f "${BASH_SOURCE[0]}")
program=$(PATH=${script%/*}/../build:${script%/*}/../../../bin:$PATH type -P "${TOPOSWEEP:-toposweep}") ||
    refuse "can't find the program: build it, or set TOPOSWEEP to its path"
TOPOSWEEP=$(readlink -f "$program")
export TOPOSWEEP
mkdir -p "$1/sweeps"
cd "$1"
shift

[ -z "${SLURM_JOB_PARTITION:-}" ] || export SBATCH_PARTITION=${SBATCH_PARTITION:-$SLURM_JOB_PARTITION}
# sbatch would hand this job's size and binding down to the sweep's steps.
for name in "${!SLURM_@}"; do
    [[ $name == SLURM_CONF* ]] || unset "$name"
done

name=toposweep-$(basename "$PWD")
if [ -n "$(squeue --me --noheader --name "$name")" ]; then
    echo "toposweep: the last sweep has not ended, so no other is submitted" >&2
    exit 0
fi

result=sweeps/$(date -u +%Y-%m-%dT%H-%M-%S)
[ ! -e current/matrix.json ] || set -- --oldest-first current "$@"
options=(--parsable --job-name "$name" --output nightly.log --open-mode append)
sweep=$(sbatch "${options[@]}" "${script%/*}/sweep.sbatch" -o "$result" "$@")
sbatch "${options[@]}" --dependency "afterany:${sweep%%;*}" --time 30 "$script" --publish "$result" >/dev/null
echo "toposweep: job ${sweep%%;*} sweeps into $PWD/$result"
