#!/usr/bin/env bats
# Links that are down from the start, and jobs that are cancelled or requeued.

load failure

@test "a data link that is down from the start costs that node" {
    start_lab
    lab cut n3 data
    submit
    ends_with 3 n3
    [ "$(jq .complete "$RESULT/matrix.json")" = false ]
}

@test "a node whose ranks die in MPI_Init is left out" {
    start_lab
    lab on n3 ip link set data0 down
    submit
    ends_with 3 n3
    grep -q "not swept in partition all: n3 (lost)" "$LOG"
}

# With more than nine nodes, the coordinator does not call them all itself.
@test "a node on which every connection aborts MPI is left out, and no other" {
    need_root
    lab_start 1 1 1 1 1 1 1 1 1 1 1
    lab on n7 ip route add blackhole 10.78.0.0/25
    # The call to n7 fails while the others are still under way.
    # shellcheck disable=SC2016 # for the wrapper
    intercept srun '*-N\ 2\ *inventory*) case $SLURM_JOB_NODELIST in *7*) ;; *) sleep 1 ;; esac'
    PATH=$PWD/bin:$PATH submit --probes latency,bandwidth
    ends_with 3 n7
    relaunched "MPI does not reach n7 from"
    run ! grep -F "MPI does not reach n[" "$LOG"
    grep -q "not swept in partition all: n7 (lost)" "$LOG"
}

@test "cancelled at a random moment and resumed, no finished cell is lost or measured twice" {
    start_lab
    submit
    RANDOM=${TOPOSWEEP_SEED:-7}
    await_round $((2 + RANDOM % 5))
    sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
    lab run scancel "$JOB"
    lab_until 60 queue_is_empty
    valid matrix "$RESULT/matrix.json"
    jq -e '.complete == false and ([.metrics.bandwidth | .values[]?[], .cells[]?[2] | numbers] | length > 0)' "$RESULT/matrix.json"
    cp "$RESULT/matrix.json" before.json

    resume
    ends_with 0 ""
    jq -e --slurpfile before before.json '.metrics.bandwidth.values as $after | $before[0].metrics.bandwidth
        | .cells // [.values | paths(numbers) as $path | $path + [getpath($path)]]
        | all($after[.[0]][.[1]] == .[2])' "$RESULT/matrix.json"
}

@test "near the time limit it writes a partial result and exits 3" {
    start_lab
    submit
    await_round 3
    lab run scancel --batch --signal=USR1 "$JOB"
    lab_wait 60
    [ "$JOB_STATUS" = 3 ]
    valid matrix "$RESULT/matrix.json"
    jq -e '.complete == false and ([.metrics[].failures[]?, .losses[]?] == [])' "$RESULT/matrix.json"
    grep -q -- "--resume toposweep-$JOB" "$LOG"
}

@test "a requeued job resumes by itself" {
    start_lab
    submit
    await_round 4
    lab run scontrol requeue "$JOB"
    lab_until 60 grep -q '"record":"notice","code":"relaunch"' "$RESULT/cells.jsonl"
    ends_with 0 ""
    relaunched requeued
}
