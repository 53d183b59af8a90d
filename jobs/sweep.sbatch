#!/bin/bash
# Sweeps the partition's free nodes, whole, with one rank for each GPU:
#
#   sbatch [-N COUNT] [-p PARTITION] [-w NODES] [--reservation NAME] jobs/sweep.sbatch [RUN-OPTION...]
#
# The options after the script go to `toposweep run`. The program is $TOPOSWEEP, else build/toposweep
# under the submit folder, else the one in PATH. sbatch copies this file, so it stands alone.
#
#SBATCH --job-name=toposweep
#SBATCH --nodes=1-4096
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=10
#SBATCH --no-kill
#SBATCH --signal=B:USR1@30
#SBATCH --open-mode=append
set -uo pipefail

readonly launch_limit=6  # one GPU that kills every step takes five to name
readonly isolation_limit=2
readonly probe_seconds=15 # for a node to list its devices

say() {
    echo "toposweep: $*" >&2
}

# give_up STATUS MESSAGE
give_up() {
    say "$2"
    exit "$1"
}

hostlist() {
    local IFS=,
    scontrol show hostlistsorted "$*"
}

find_program() {
    program=${TOPOSWEEP:-$SLURM_SUBMIT_DIR/build/toposweep}
    [[ -n ${TOPOSWEEP:-} || -x $program ]] || program=toposweep
    program=$(type -P "$program") ||
        give_up 2 "can't find the program: build it, or set TOPOSWEEP to its path"
    program=$(readlink -f "$program")
}

read_arguments() {
    local previous='' argument
    folder='' resuming='' device=''
    for argument; do
        case $previous in
        -o | --output | --resume) folder=$argument ;;
        --device) device=${argument,,} ;;
        esac
        case ${argument,,} in
        --device=*) device=${argument#*=} device=${device,,} ;;
        --output=* | --resume=*) folder=${argument#*=} ;;
        -o?*) folder=${argument#-o} ;;
        esac
        [[ $argument != --resume && $argument != --resume=* ]] || resuming=yes
        previous=$argument
    done
    arguments=("$@")
    if [[ -z $folder ]]; then
        folder=toposweep-$SLURM_JOB_ID
        arguments=(-o "$folder" "$@")
    fi
    journal=$folder/cells.jsonl
}

# With a range of nodes Slurm takes -w as "these and all others". The others go back at once, but
# for the one that runs this script. scontrol leaves files in its working folder.
keep_requested() {
    local all=${#nodes[@]}
    mapfile -t nodes < <(scontrol show hostnames "$1")
    ((${#nodes[@]} < all)) || return 0
    (cd "$scratch" && scontrol update JobId="$SLURM_JOB_ID" \
        NodeList="$(hostlist "$SLURMD_NODENAME" "${nodes[@]}")") >/dev/null ||
        say "the job keeps the nodes that -w does not name, but leaves them alone"
}

# Slurm's variables describe only the first node, and no option gives a task to each GPU of unlike
# nodes. So the counts come from lines like "Nodes=n[1-2] CPU_IDs=0-15 GRES=gpu:h100:4(IDX:0-3)".
read_allocation() {
    local description line node count list
    description=$(scontrol -d show job "$SLURM_JOB_ID") || give_up 3 "can't ask Slurm about this job"
    mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
    while read -r line; do
        [[ $line =~ ^Nodes=([^ ]+).*\ GRES(_IDX)?=([^ ]*) ]] || continue
        list=${BASH_REMATCH[1]} line=,${BASH_REMATCH[3]} count=0
        while [[ $line =~ ,gpu(:[^:,\(]+)?:([0-9]+)(\(|,|$) ]]; do
            count=$((count + BASH_REMATCH[2]))
            line=${line/"${BASH_REMATCH[0]}"/,}
        done
        ((count == 0)) || slurm_knows_gpus=yes
        for node in $(scontrol show hostnames "$list"); do gpus[$node]=$count; done
    done <<<"$description"
    if [[ $description =~ ReqNodeList=([^ \(]+) ]]; then keep_requested "${BASH_REMATCH[1]}"; fi
    chosen_nodes=("${nodes[@]}")
}

# probe NODE: prints the node's name and GPU count, if it can still list its devices in time.
# shellcheck disable=SC2317 # xargs calls it
probe() {
    local inventory
    inventory=$(timeout -k 1 "$probe_seconds" srun --overlap --mpi=none -N1 -n1 -w "$1" \
        "$program" inventory --json 2>/dev/null </dev/null) || return 0
    echo "$1 $(grep -c '"allocated": true' <<<"$inventory")"
}

# Keeps the nodes that answer, in their order. Where Slurm does not manage GPUs, it counts them too.
call_nodes() {
    local node count answering=() silent=()
    local -A found=()
    while read -r node count; do found[$node]=$count; done < <(
        export -f probe && export program probe_seconds
        # shellcheck disable=SC2016 # for the inner shell
        printf '%s\n' "${nodes[@]}" | xargs -P 128 -n 1 bash -c 'probe "$1"' probe
    )
    for node in "${nodes[@]}"; do
        if [[ -z ${found[$node]:-} ]]; then silent+=("$node") && continue; fi
        answering+=("$node")
        [[ -n $slurm_knows_gpus ]] || gpus[$node]=${found[$node]}
    done
    nodes=("${answering[@]}")
    ((${#silent[@]} == 0)) || reason+="${reason:+; }no answer from $(hostlist "${silent[@]}")"
}

# Slurm refuses a step with GPUs on a node that has none. A sweep of host memory can do without
# them; otherwise such nodes get a step of their own, for their inventories.
set_apart_bare_nodes() {
    local node with_gpus=()
    for node in "${nodes[@]}"; do
        if ((${gpus[$node]:-0} > 0)); then with_gpus+=("$node"); else bare_nodes+=("$node"); fi
    done
    if ((${#with_gpus[@]} == 0)) || [[ -z $slurm_knows_gpus || $device == host ]]; then
        ((${#bare_nodes[@]} == 0)) || step_takes_gpus=''
        bare_nodes=()
    else
        nodes=("${with_gpus[@]}")
    fi
    expected=$(hostlist "${nodes[@]}")
}

list_bare_nodes() {
    local count=${#bare_nodes[@]}
    ((count > 0)) && [[ -z $stopping ]] && is_ours || return 0
    timeout -k 1 "$probe_seconds" srun --overlap --mpi=none --gres=none -N "$count" -n "$count" \
        -w "$(hostlist "${bare_nodes[@]}")" "$program" inventory --save "$folder" ||
        say "not every node without a GPU wrote its inventory"
}

# Fills `step` with srun's arguments. The first node's first rank coordinates.
compose_step() {
    local node count total=0
    for node in "${nodes[@]}"; do
        count=${gpus[$node]:-0}
        ((count > 0)) || count=${ranks_without_gpus:-1}
        total=$((total + count))
        for (( ; count > 0; count--)); do echo "$node"; done
    done >"$scratch/hosts"
    step=(--mpi=pmix --kill-on-bad-exit=0 -N "${#nodes[@]}" -n "$total" -m arbitrary -w "$scratch/hosts")
    # The ranks bind themselves. Without a task plugin srun remarks on the option.
    [[ -z $binds_cpus ]] || step+=(--cpu-bind=none)
    # A dead step can stay listed, and only --overlap starts beside it.
    ((launches == 1)) || step+=(--overlap)
    # With --overlap, or on a part of the job's nodes, --gpus deals too few or waits for ever.
    if [[ -n $step_takes_gpus ]] && ((launches == 1 && ${#nodes[@]} == SLURM_JOB_NUM_NODES)); then
        step+=(--gpus="$total" ${SLURM_GPUS_PER_NODE:+--gpus-per-node=0})
    elif [[ -n $step_takes_gpus ]]; then
        step+=(--gpus-per-task=1 --gpu-bind=none)
    fi
    step+=("$program" run --expect "$expected" "${arguments[@]}")
    [[ -z $reason ]] || step+=(--relaunch "$reason")
    if is_ours; then step+=(--resume "$folder"); fi
}

# Whether the journal is one to go on with: the user's, or this job's from before a relaunch or requeue.
is_ours() {
    [[ -s $journal ]] && { [[ -n $resuming ]] || head -n 1 "$journal" | grep -q "\"job\":\"$SLURM_JOB_ID\""; }
}

# Opening the file makes NFS ask for its present size.
journal_size() {
    wc -c 2>/dev/null <"$journal" || echo 0
}

# Prints the journal's finish record, if this launch wrote one.
finish_record() {
    (($(journal_size) != size_at_launch)) && tail -n 1 "$journal" | grep '^{"record":"finish".*}$'
}

# Ends the step when its journal stands still. srun waits for a dead node until Slurm declares it
# down, and nobody is left to notice a stopped coordinator.
watch_step() {
    local size=$size_at_launch since=$SECONDS now stated=''
    local patience=${TOPOSWEEP_START_SECONDS:-$((120 + ${#nodes[@]}))}
    while sleep 1; do
        now=$(journal_size)
        if ((now != size)); then
            size=$now since=$SECONDS
            [[ -n $stated ]] || stated=$(grep -o '^{"record":"launch","patience":[0-9]*' "$journal" | tail -n 1)
            patience=${stated:+${stated##*:}}
        elif [[ $folder/report.html -nt $scratch/hosts ]] && ((patience > 3)); then
            patience=3 since=$SECONDS
        elif ((SECONDS - since > ${patience:=120})); then
            echo "made no progress for $patience s" >"$scratch/stalled"
            kill -TERM "$1" && sleep 3 && kill -KILL "$1"
            return
        fi
    done 2>/dev/null
}

# Sets `status` to srun's. A trap runs only between waits.
run_step() {
    local watchdog
    launches=$((launches + 1))
    size_at_launch=$(journal_size)
    rm -f "$scratch/stalled"
    compose_step
    srun "${step[@]}" >"$scratch/summary" 2> >(trap '' TERM && exec tee "$scratch/errors" >&2) &
    srun_pid=$!
    watch_step "$srun_pid" &
    watchdog=$!
    until wait "$srun_pid"; status=$? && ! kill -0 "$srun_pid" 2>/dev/null; do :; done
    srun_pid=''
    kill "$watchdog" 2>/dev/null
}

# shellcheck disable=SC2317 # a trap
stop() {
    stopping=yes
    [[ -z $srun_pid ]] || kill -USR1 "$srun_pid" 2>/dev/null
}

# One rank's end takes all others with it, and they die by SIGKILL. Prints the line of srun's that
# names another end, such as "n3: task 2: Segmentation fault".
first_failure() {
    sed -n 's/^srun: error: \([^ :]*: tasks\? [0-9,-]*: \)/\1/p' "$scratch/errors" |
        grep -v -E ': (Killed|Terminated)$' | head -n 1
}

# Sets `reason`, and leaves out a node whose ranks are the first to fail for the second time.
diagnose() {
    local failure node kept=()
    failure=$(first_failure)
    reason="launch $launches $(cat "$scratch/stalled" 2>/dev/null || echo "died with status $status")"
    reason+=${failure:+ ($failure)}
    failure=${failure%%:*}
    [[ -n $failure ]] || return 0
    # After progress the journal names the pair instead, which costs less than the node.
    (($(journal_size) == size_at_launch)) || return 0
    failures[$failure]=$((${failures[$failure]:-0} + 1))
    ((${failures[$failure]} >= 2)) || return 0
    for node in "${nodes[@]}"; do [[ $node == "$failure" ]] || kept+=("$node"); done
    nodes=("${kept[@]}")
    reason+="; $failure is left out"
}

# Succeeds if the step should be launched again.
wants_relaunch() {
    local finish
    finish=$(finish_record)
    [[ -z $stopping ]] && ((launches < launch_limit)) || return 1
    if [[ $finish == *'"isolated":true'* ]] && ((isolations++ < isolation_limit)); then
        reason="launch $launches was coordinated by ${nodes[0]}, which reached too few of the others"
    elif [[ -n $finish || $status == [023] && ! -e $scratch/stalled ]]; then
        return 1
    else
        diagnose
        call_nodes
    fi
    ((${#nodes[@]} > 0)) && [[ -z $stopping ]] || return 1
    nodes=("${nodes[@]:1}" "${nodes[0]}")
    say "$reason; going on with $(hostlist "${nodes[@]}")"
}

# Leaves a matrix whatever became of the step, and turns `status` into toposweep's own.
conclude() {
    local finish
    finish=$(finish_record)
    if [[ $status == [023] && ! -e $scratch/stalled ]]; then
        return
    elif is_ours && [[ ! -e $folder/report.html || ! -s $scratch/summary ]]; then
        "$program" run "${arguments[@]}" --resume "$folder" --salvage >"$scratch/summary"
        status=$?
    elif [[ $finish == *'"verified":true'* ]]; then
        status=0
    else
        [[ -n $finish ]] || say "the sweep could not start${reason:+: $reason}"
        status=3
    fi
}

list_unswept() {
    local node state
    local -A ours=() by_state=()
    for node in "${chosen_nodes[@]}"; do ours[$node]=lost; done
    for node in "${nodes[@]}" "${bare_nodes[@]}"; do ours[$node]=swept; done
    while read -r node state; do
        [[ ${ours[$node]:-} == swept ]] || by_state[${ours[$node]:-$state}]+=,$node
    done < <(sinfo -h -N -p "$SLURM_JOB_PARTITION" -o '%N %T')
    for state in "${!by_state[@]}"; do
        say "not swept in partition $SLURM_JOB_PARTITION: $(hostlist "${by_state[$state]#,}") ($state)"
    done
}

[[ -n ${SLURM_JOB_ID:-} ]] || give_up 2 "submit this script with sbatch"
declare -A gpus=() failures=()
launches=0 isolations=0 srun_pid='' stopping='' slurm_knows_gpus='' reason=''
ranks_without_gpus=${SLURM_NTASKS_PER_NODE:-}
find_program
read_arguments "$@"
[[ $(srun --mpi=list 2>&1) == *pmix* ]] ||
    give_up 3 "this Slurm has no PMIx plugin; in an allocation, use: mpirun -N GPUS-PER-NODE --bind-to none $program run"
scratch=$(mktemp -d) || give_up 3 "can't make a temporary folder"
trap 'rm -rf "$scratch"' EXIT
trap stop USR1 TERM INT
read_allocation

# What Slurm set for the first node would reach nodes of other kinds.
unset SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_GPUS SLURM_GPUS_PER_TASK SLURM_NTASKS_PER_GPU SLURM_GPU_BIND
[[ -z $slurm_knows_gpus ]] ||
    unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL SLURM_JOB_GPUS SLURM_GPUS_ON_NODE
# With the other fence, Open MPI 4 can crash in MPI_Init when nodes have unlike numbers of ranks.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

if [[ ${SLURM_RESTART_COUNT:-0} != 0 ]] && is_ours; then reason="the job was requeued"; fi
binds_cpus=$(scontrol show config | grep -E '^TaskPlugin .*(affinity|cgroup)')
step_takes_gpus=$slurm_knows_gpus bare_nodes=()
set_apart_bare_nodes
[[ -n $slurm_knows_gpus ]] || call_nodes
((${#nodes[@]} > 0)) || give_up 3 "no node could run '$program inventory'"
run_step
while wants_relaunch; do run_step; done
conclude
list_bare_nodes
cat "$scratch/summary"
((status == 2)) || list_unswept
exit "$status"
