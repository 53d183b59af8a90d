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

readonly launch_limit=6 # a GPU or a route that kills every step takes four to get past
readonly answer_seconds=8 # for a node to start a task
readonly device_seconds=${TOPOSWEEP_START_SECONDS:-60} # for its ranks to list their devices
readonly calls_per_node=8 # tests of the network that one node takes part in at once
readonly pass_limit=4 # coordinators that are passed over because they reach nobody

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
    folder='' resuming='' device='' pair_timeout=''
    for argument; do
        case $previous in
        -o | --output | --resume) folder=$argument ;;
        --device) device=${argument,,} ;;
        --timeout) pair_timeout=$argument ;;
        esac
        case ${argument,,} in
        --device=*) device=${argument#*=} device=${device,,} ;;
        --timeout=*) pair_timeout=${argument#*=} ;;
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

# keep_only NODE...: the job's other nodes go back at once, but for the one that runs this script.
# scontrol leaves files in its working folder.
keep_only() {
    local node kept=()
    local -A wanted=()
    for node; do wanted[$node]=yes; done
    for node in "${nodes[@]}"; do [[ -z ${wanted[$node]:-} ]] || kept+=("$node"); done
    ((${#kept[@]} > 0)) || give_up 2 "this job has none of the nodes $(hostlist "$@"); ask for them with -w"
    ((${#kept[@]} < ${#nodes[@]})) || return 0
    nodes=("${kept[@]}")
    (cd "$scratch" && scontrol update JobId="$SLURM_JOB_ID" \
        NodeList="$(hostlist "$SLURMD_NODENAME" "${nodes[@]}")") >/dev/null ||
        say "the job keeps the nodes that it does not need, but leaves them alone"
}

# journal_nodes KINDS: the nodes that the journal's records of these kinds name.
journal_nodes() {
    grep -sE "^\{\"record\":\"($1)\"" "$journal" | grep -oE '"node":"[^"]*"|"unheard":\[[^]]*' |
        cut -d : -f 2 | grep -o '[^[",]*' | sort -u
}

# With a range of nodes Slurm takes -w as "these and all others". A resume needs only its own.
narrow_allocation() {
    local wanted=()
    if [[ $1 =~ ReqNodeList=([^ \(]+) ]]; then
        mapfile -t wanted < <(scontrol show hostnames "${BASH_REMATCH[1]}")
    elif [[ -n $resuming && -s $journal ]]; then
        mapfile -t wanted < <(journal_nodes 'launch|loss|finish')
    fi
    ((${#wanted[@]} == 0)) || keep_only "${wanted[@]}"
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
    narrow_allocation "$description"
    chosen_nodes=("${nodes[@]}")
}

# probe DEPTH NODE RANKS: prints the node's name, and for "count" its GPUs, if it can start a task
# ("alive"), list its devices ("count") or start its ranks with MPI ("start"). A busy controller
# gets a second try.
# shellcheck disable=SC2317 # xargs calls it
probe() {
    local listing='' there=(srun --overlap -N1 -w "$2")
    timeout -k 1 "$answer_seconds" "${there[@]}" --mpi=none -n1 true >&2 ||
        timeout -k 1 "$answer_seconds" "${there[@]}" --mpi=none -n1 true >&2 || return 0
    case $1 in
    count) there+=(--mpi=none -n1) ;;
    start) there+=(--mpi=pmix -n "$(($3 > 2 ? $3 : 2))" --overcommit) ;;
    esac
    [[ $1 == alive ]] || listing=$(timeout -k 1 "$device_seconds" "${there[@]}" "$program" inventory --json) ||
        return 0
    echo "$2 $(grep -c '"allocated": true' <<<"$listing")"
} </dev/null

# in_parallel FUNCTION: calls it with each line of the input, and sets `answers` to what it prints.
# It works in the background, so that a signal ends the wait in time to write a result.
in_parallel() {
    answers=()
    [[ -z $stopping ]] || return 0
    (
        export -f probe meet hostlist && export program answer_seconds device_seconds step_takes_gpus pair_timeout
        # At status 255, which srun gives when MPI aborts, xargs would abandon the other calls.
        exec xargs -r -P 64 -L 1 bash -c "$1"' "$@" || :' "$1"
    ) <&0 >"$scratch/answers" &
    [[ -n $stopping ]] || wait $!
    [[ -z $stopping ]] || kill $! 2>/dev/null
    mapfile -t answers <"$scratch/answers"
}

# call_nodes DEPTH: keeps the nodes that pass the probe, in their order. After a signal, or if none
# passes, the silence says nothing about the nodes: it keeps them all, and fails.
call_nodes() {
    local node answer answering=() silent=()
    local -A found=()
    ((${#nodes[@]} > 0)) || return
    for node in "${nodes[@]}"; do echo "$1 $node ${gpus[$node]:-0}"; done >"$scratch/calls"
    in_parallel probe <"$scratch/calls"
    [[ -z $stopping ]] || return
    for answer in "${answers[@]}"; do found[${answer% *}]=${answer##* }; done
    for node in "${nodes[@]}"; do
        if [[ -z ${found[$node]:-} ]]; then silent+=("$node") && continue; fi
        answering+=("$node")
        [[ $1 != count ]] || gpus[$node]=${found[$node]}
    done
    ((${#silent[@]} == 0)) || reason+="${reason:+; }no answer from $(hostlist "${silent[@]}")"
    ((${#answering[@]} > 0)) || { say "no node answers"; return 1; }
    nodes=("${answering[@]}")
}

# meet NODE...: prints the last, if a rank on each can meet the others through MPI. They take GPUs
# in order to use the NICs that the sweep's first ranks use.
# shellcheck disable=SC2317 # xargs calls it
meet() {
    local list
    list=$(hostlist "$@")
    SLURM_JOB_NODELIST=$list timeout -k 1 "$device_seconds" srun --overlap --mpi=pmix -N $# -n $# -w "$list" \
        ${step_takes_gpus:+--gpus-per-task=1 --gpu-bind=none} \
        "$program" inventory ${pair_timeout:+--timeout "$pair_timeout"} >/dev/null 2>&1 && echo "${!#}"
} </dev/null

# call_from_reached NODE...: adds those that answer to `reached`. As few nodes call as can, the
# coordinator first.
call_from_reached() {
    local node calls=0
    for node; do echo "${reached[calls++ / calls_per_node % ${#reached[@]}]} $node"; done >"$scratch/calls"
    in_parallel meet <"$scratch/calls"
    reached+=("${answers[@]}")
}

# select_reached [-v] NODE...: prints those that are in `reached`, or with -v the others.
select_reached() {
    local others=()
    [[ ${1:-} != -v ]] || { others=(-v) && shift; }
    (($# == 0)) || printf '%s\n' "$@" | grep "${others[@]}" -xFf <(printf '%s\n' "${reached[@]}")
}

# Sets `reached` to the nodes that MPI joins with the first. Those reached so far call the next: at
# first a neighbour and a random few, and if none of them answers, no more. Up to 64 get a second call.
explore() {
    local waiting=() called=() count
    reached=("${nodes[0]}")
    if ((${#nodes[@]} > 1 + calls_per_node)); then
        in_parallel meet <<<"${nodes[*]}"
        ((${#answers[@]} == 0)) || { reached=("${nodes[@]}") && return; }
    fi
    ((${#nodes[@]} < 3)) || mapfile -t waiting < <(shuf -e -- "${nodes[@]:2}")
    waiting=("${nodes[@]:1:1}" "${waiting[@]}")
    while ((${#waiting[@]} > 0 && (${#called[@]} == 0 || ${#reached[@]} > 1))) && [[ -z $stopping ]]; do
        count=$((calls_per_node * ${#reached[@]}))
        call_from_reached "${waiting[@]:0:count}"
        called+=("${waiting[@]:0:count}") waiting=("${waiting[@]:count}")
    done
    mapfile -t called < <(select_reached -v "${called[@]}")
    count=$((calls_per_node * ${#reached[@]}))
    call_from_reached "${called[@]:0:count < 64 ? count : 64}"
    # Where only the second calls were answered, the first told nothing about the rest.
    ((${#reached[@]} == 1)) || reached+=("${waiting[@]}")
}

# An MPI may end the whole step over one connection that fails, as Open MPI 5 does on TCP, so nodes
# that the coordinator can't reach must stay out. One that reaches nobody makes way for another.
choose_step_nodes() {
    explore
    while ((${#reached[@]} == 1 && ${#nodes[@]} > 2 && passed_over < pass_limit)) && [[ -z $stopping ]]; do
        had_turn[${nodes[0]}]=yes
        lead_with_fresh "${nodes[@]}" || break
        passed_over=$((passed_over + 1))
        explore
    done
    [[ -z $stopping ]] || return
    mapfile -t unreachable < <(select_reached -v "${nodes[@]}")
    mapfile -t reached < <(select_reached "${nodes[@]}")
    ((${#unreachable[@]} == 0)) || reason+="; MPI does not reach $(hostlist "${unreachable[@]}") from ${nodes[0]}"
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
    timeout -k 1 "$device_seconds" srun --overlap --mpi=none --gres=none -N "$count" -n "$count" \
        -w "$(hostlist "${bare_nodes[@]}")" "$program" inventory --save "$folder" ||
        say "not every node without a GPU wrote its inventory"
}

# Fills `step` with srun's arguments. The first node's first rank coordinates.
compose_step() {
    local node count total=0
    for node in "${reached[@]}"; do
        count=${gpus[$node]:-0}
        ((count > 0)) || count=${ranks_without_gpus:-1}
        total=$((total + count))
        for (( ; count > 0; count--)); do echo "$node"; done
    done >"$scratch/hosts"
    # No -N: Slurm 24.11 refuses it beside an arbitrary distribution.
    step=(--mpi=pmix --kill-on-bad-exit=0 -n "$total" -m arbitrary -w "$scratch/hosts")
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
    ((${#unreachable[@]} == 0)) || step+=(--unreachable "$(hostlist "${unreachable[@]}")")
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
# down, and nobody is left to notice a stopped coordinator. It counts its own sleeps, which a
# suspended job does not take.
watch_step() {
    local size=$size_at_launch quiet=0 now stated=''
    local patience=${TOPOSWEEP_START_SECONDS:-$((120 + ${#nodes[@]}))}
    while sleep 1; do
        now=$(journal_size)
        if ((now != size)); then
            size=$now quiet=0
            [[ -n $stated ]] || stated=$(grep -o '^{"record":"launch","patience":[0-9]*' "$journal" | tail -n 1)
            [[ -z $stated ]] || patience=${stated##*:}
        elif ((patience > 3)) && finish_record >/dev/null && [[ -e $folder/report.html ]]; then
            patience=3 quiet=0
        elif ((++quiet > patience)); then
            echo "made no progress for $patience s" >"$scratch/stalled"
            kill -TERM "$1" && sleep 3 && kill -KILL "$1"
            return
        fi
    done 2>/dev/null
}

# Sets `status` to srun's. A trap runs only between waits.
run_step() {
    local watchdog step_nodes
    launches=$((launches + 1))
    size_at_launch=$(journal_size)
    rm -f "$scratch/stalled"
    compose_step
    step_nodes=$(hostlist "${reached[@]}")
    : >"$scratch/summary"
    [[ -z $stopping ]] || { status=1 && return; }
    # Slurm's PMIx plugin looks up a step's node numbers in this list, so a step on a part of the
    # job's nodes would write to the wrong ones, and hang in MPI_Init.
    SLURM_JOB_NODELIST=$step_nodes srun "${step[@]}" >"$scratch/summary" \
        2> >(trap '' TERM && exec tee "$scratch/errors" >&2) &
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
# names another end, such as "n3: task 2: Segmentation fault". Status 3 is a rank tired of waiting,
# and 14 is Open MPI 5's for a rank whose partner is gone.
first_failure() {
    sed -n 's/^srun: error: \([^ :]*: tasks\? [0-9,-]*: \)/\1/p' "$scratch/errors" |
        grep -v -E ': (Killed|Terminated|Exited with exit code (3|14))$' | head -n 1
}

diagnose() {
    local failure
    failure=$(first_failure)
    reason="launch $launches $(cat "$scratch/stalled" 2>/dev/null || echo "died with status $status")"
    reason+=${failure:+ ($failure)}
}

# Leaves out a node whose ranks are the first to fail at start-up for the second time. Later on the
# journal names the pair instead, which costs less than the node.
blame_start() {
    local culprit node kept=()
    culprit=$(first_failure | cut -d : -f 1)
    [[ -n $culprit ]] || return 0
    failures[$culprit]=$((${failures[$culprit]:-0} + 1))
    ((${failures[$culprit]} >= 2)) || return 0
    for node in "${nodes[@]}"; do [[ $node == "$culprit" ]] || kept+=("$node"); done
    nodes=("${kept[@]}")
    reason+="; $culprit is left out"
}

# lead_with NODE...: puts the first of these that is left at the head of `nodes`.
lead_with() {
    local wanted i
    for wanted; do
        for i in "${!nodes[@]}"; do
            [[ ${nodes[i]} == "$wanted" ]] || continue
            nodes=("${nodes[@]:i}" "${nodes[@]:0:i}")
            return
        done
    done
}

# lead_with_fresh NODE...: leads with one that has not had its turn, or fails. It takes the middle
# one, since neighbours often fail together.
lead_with_fresh() {
    local node fresh=()
    for node; do [[ -n ${had_turn[$node]:-} ]] || fresh+=("$node"); done
    ((${#fresh[@]} > 0)) && lead_with "${fresh[@]:${#fresh[@]}/2}" "${fresh[@]}"
}

# Silence may be a stopped rank, or lie with the coordinator, so another gets one look. While each
# reaches no more than half, the look is from a part that has not had its turn. Fails if there is
# nothing to look at.
look_again() {
    local unheard=() heard=() node isolated=''
    [[ $1 =~ \"unheard\":\[([^]]+)\] ]] || return
    IFS=, read -ra unheard <<<"${BASH_REMATCH[1]//\"/}"
    [[ $1 != *'"isolated":true'* ]] || isolated=yes
    [[ -n $isolated ]] || ((second_looks == 0)) || return
    for node in "${nodes[@]}"; do [[ " ${unheard[*]} " == *" $node "* ]] || heard+=("$node"); done
    [[ -z $isolated ]] || for node in "${heard[@]}"; do had_turn[$node]=yes; done
    reason="launch $launches, coordinated by ${nodes[0]}, lost touch with ranks on $(hostlist "${unheard[@]}")"
    if [[ -n $isolated ]]; then
        lead_with_fresh "${unheard[@]}" || return
    else
        for node in "${heard[@]}"; do [[ $node == "${nodes[0]}" ]] || { lead_with "$node" && break; }; done
    fi
    second_looks=$((second_looks + 1))
    call_nodes alive
}

# Whether `status` is toposweep's own verdict, which another launch would only repeat.
ended_by_itself() {
    [[ $status == [023] && ! -e $scratch/stalled ]] && ! grep -q "ranks did not all start" "$scratch/errors"
}

# Succeeds if the step should be launched again.
wants_relaunch() {
    local finish unrecorded=''
    finish=$(finish_record)
    [[ -z $stopping ]] && ((launches < launch_limit)) || return 1
    if [[ -n $finish ]]; then
        look_again "$finish" || return 1
    elif ended_by_itself; then
        return 1
    elif (($(journal_size) == size_at_launch)); then
        unrecorded=$reason
        diagnose
        blame_start
        call_nodes start || return 1
        lead_with "${nodes[@]:1}"
    else
        diagnose
        call_nodes alive || return 1
        [[ ! -e $scratch/stalled ]] || lead_with "${nodes[@]:1}"
    fi
    choose_step_nodes || return 1
    say "$reason; going on with $(hostlist "${reached[@]}")"
    reason+=${unrecorded:+; before that, $unrecorded}
}

# Leaves a matrix whatever became of the step, and turns `status` into toposweep's own.
conclude() {
    local finish
    finish=$(finish_record)
    if ended_by_itself; then
        return
    elif is_ours && [[ ! -e $folder/report.html || ! -s $scratch/summary ]]; then
        # A cancel ends the step first, so its SIGTERM can arrive as late as this.
        (trap '' USR1 TERM INT && exec "$program" run "${arguments[@]}" --resume "$folder" --salvage) >"$scratch/summary"
        status=$?
    elif [[ $finish == *'"verified":true'* ]]; then
        status=0
    else
        [[ -n $finish ]] || say "the sweep could not start${reason:+: $reason}"
        status=3
    fi
}

list_unswept() {
    local node state remaining=swept dropped=lost
    local -A ours=() by_state=()
    is_ours || remaining="no result"
    # A cancel fails probes before its signal arrives, so then only the journal tells what is lost.
    [[ -z $stopping ]] || dropped=$remaining
    for node in "${chosen_nodes[@]}"; do ours[$node]=$dropped; done
    while read -r node; do [[ -z ${ours[$node]:-} ]] || ours[$node]=lost; done < <(journal_nodes loss)
    for node in "${nodes[@]}" "${bare_nodes[@]}"; do ours[$node]=$remaining; done
    for node in "${unreachable[@]}"; do ours[$node]="not reached"; done
    while read -r node; do
        [[ ${ours[$node]:-} != "not reached" ]] || ours[$node]=swept
    done < <(journal_nodes launch)
    while read -r node; do
        [[ ${ours[$node]:-} != "not reached" ]] || ours[$node]=lost
    done < <(journal_nodes loss)
    while read -r node state; do
        [[ ${ours[$node]:-} == swept ]] || by_state[${ours[$node]:-$state}]+=,$node
    done < <(sinfo -h -N -p "$SLURM_JOB_PARTITION" -o '%N %T')
    for state in "${!by_state[@]}"; do
        say "not swept in partition $SLURM_JOB_PARTITION: $(hostlist "${by_state[$state]#,}") ($state)"
    done
}

[[ -n ${SLURM_JOB_ID:-} ]] || give_up 2 "submit this script with sbatch"
declare -A gpus=() failures=() had_turn=()
launches=0 second_looks=0 passed_over=0 srun_pid='' stopping='' slurm_knows_gpus='' reason=''
ranks_without_gpus=${SLURM_NTASKS_PER_NODE:-}
find_program
read_arguments "$@"
# Job numbers repeat, so one in a journal shows only whether a requeued job wrote it.
[[ ! -e $journal || -n $resuming || ${SLURM_RESTART_COUNT:-0} != 0 ]] ||
    give_up 2 "$folder is not empty; name another folder with -o"
[[ $(srun --mpi=list 2>&1) == *pmix* ]] ||
    give_up 3 "this Slurm has no PMIx plugin; in an allocation, use: mpirun -N GPUS-PER-NODE --bind-to none $program run"
scratch=$(mktemp -d) || give_up 3 "can't make a temporary folder"
# A subshell that is killed right after its start still has this trap.
trap '((BASHPID != $$)) || rm -rf "$scratch"' EXIT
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
[[ -n $slurm_knows_gpus ]] || call_nodes count || [[ -n $stopping ]] ||
    give_up 3 "no node could run '$program inventory'"
[[ -z $stopping ]] || give_up 3 "stopped before the sweep began"
reached=("${nodes[@]}") unreachable=()
run_step
while wants_relaunch; do run_step; done
conclude
list_bare_nodes
cat "$scratch/summary"
((status == 2)) || list_unswept
exit "$status"
