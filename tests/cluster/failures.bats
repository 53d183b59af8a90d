#!/usr/bin/env bats
# A sweep through sbatch of a cluster that breaks.

load lab

teardown() {
    lab_stop
}

# Shaped links make each round long enough to break into.
start_lab() {
    need_root
    lab_start 2 2 2 2
    lab shape all 800
}

# submit [RUN-OPTION...]
submit() {
    lab_submit "$ROOT/jobs/sweep.sbatch" --device host --timeout 3 --no-retest "$@"
}

# Returns as soon as that many rounds of pairs have begun.
await_round() {
    lab_until 60 test -e "$RESULT/cells.jsonl"
    timeout 60 grep -q -m 1 . < <(timeout 60 tail -s 0.01 -n +1 -f "$RESULT/cells.jsonl" 3>&- |
        grep --line-buffered '"phase":"pair"' | sed -u -n "$1{p;q}")
}

# signal_rank SIGNAL RANK
signal_rank() {
    # shellcheck disable=SC2016 # for the shell in the lab
    lab run bash -c 'for pid in $(pgrep -x toposweep); do
        if grep -qzx "PMIX_RANK=$2" "/proc/$pid/environ"; then exec kill "-$1" "$pid"; fi
    done; exit 1' signal_rank "$@"
}

# The bandwidth cells without a value, between endpoints whose NODE:INDEX does not match $1.
holes_apart_from() {
    jq -c --arg lost "^($1)" '[.endpoints[] | "\(.node):\(.index)"] as $names | .metrics.bandwidth.values as $values
        | [$names | keys[] | select($names[.] | test($lost) | not)] as $healthy
        | [$healthy[] as $from | $healthy[] as $to | select($from != $to and $values[$from][$to] == null)
           | [$names[$from], $names[$to]]]' "$RESULT/matrix.json"
}

lost() {
    jq -r '[.losses[]? | .node + (if .index == null then "" else ":\(.index)" end)] | join(" ")' "$RESULT/matrix.json"
}

no_cell_twice() {
    [ -z "$(jq -r 'select(.record == "cell" and .status == "ok" and (.alone | not))
        | "\(.metric) \(.from) \(.to)"' "$RESULT/cells.jsonl" | sort | uniq -d)" ]
}

# ends_with STATUS LOST: the job ends by itself, names just that, and has everything else.
ends_with() {
    lab_wait 120
    [ "$JOB_STATUS" = "$1" ]
    [ "$(lost)" = "$2" ]
    [ "$(holes_apart_from "${2:-nothing}")" = "[]" ]
    [ "$(jq '[.endpoints[].node] | unique | length' "$RESULT/matrix.json")" -ge 3 ]
    no_cell_twice
    valid matrix "$RESULT/matrix.json"
    valid inventory "$RESULT"/inventory/*.json
    valid_journal "$RESULT/cells.jsonl"
}

relaunched() {
    jq -e --arg text "$1" 'any(.notices[]; .code == "relaunch" and (.text | test($text)))' "$RESULT/matrix.json"
}

@test "a killed rank costs nothing but a relaunch, which the result names" {
    start_lab
    submit
    await_round 4
    signal_rank SEGV 5
    ends_with 0 ""
    relaunched "n3: task 5"
}

@test "a killed coordinator costs nothing but a relaunch" {
    start_lab
    submit
    await_round 4
    signal_rank KILL 0
    ends_with 0 ""
    relaunched "launch 1 died"
}

@test "a stopped rank costs its own cells, and one timeout" {
    start_lab
    submit
    await_round 4
    signal_rank STOP 5
    ends_with 3 n3:1
    [ "$(jq '[.metrics.bandwidth.failures[] | select(.[2] == "timeout")] | length' "$RESULT/matrix.json")" -le 2 ]
    run -1 toposweep check "$RESULT" --json
    [ "$(jq -c '[.findings[] | select(.severity == "fault") | .nodes]' <<<"$output")" = '[["n3"]]' ]
}

@test "a stopped coordinator is noticed by the batch script" {
    start_lab
    submit
    await_round 4
    signal_rank STOP 0
    ends_with 0 ""
    relaunched "made no progress"
}

@test "a cut data link costs that node's cells, and a resume fills them once it is mended" {
    start_lab
    submit
    await_round 4
    lab cut n3 data
    ends_with 3 n3
    lab mend n3
    local folder=$RESULT
    submit --resume "$folder"
    RESULT=$folder
    lab_wait 120
    [ -z "$(lost)" ]
    jq -e 'all(.metrics[].failures[]?; .[2] == "timeout")' "$RESULT/matrix.json"
    no_cell_twice
}

@test "when the coordinator's own data link is cut, another node takes over" {
    start_lab
    submit
    await_round 4
    lab cut n1 data
    ends_with 3 n1
    relaunched "coordinated by n1"
}

@test "a node that is cut off whole costs its own cells" {
    LAB_SLURMD_TIMEOUT=10 start_lab
    submit
    await_round 4
    lab cut n3 all
    ends_with 3 n3
}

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

@test "a rank that hangs before MPI_Init holds the start only until its deadline" {
    start_lab
    # shellcheck disable=SC2016 # for the wrapper
    printf '#!/bin/sh\n[ "$PMIX_RANK" = 5 ] && mkdir hung 2>/dev/null && exec sleep 600\nexec "%s" "$@"\n' \
        "$TOPOSWEEP" >wrapper
    chmod +x wrapper
    TOPOSWEEP=$PWD/wrapper submit --timeout 2
    ends_with 0 ""
    [ "$(grep -c "did not all start" "$LOG")" = 1 ]
}

@test "cancelled at a random moment and resumed, no finished cell is lost or measured twice" {
    start_lab
    submit
    RANDOM=${TOPOSWEEP_SEED:-7}
    await_round $((2 + RANDOM % 5))
    sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
    lab run scancel "$JOB"
    lab_until 30 test -e "$RESULT/report.html"
    lab_until 30 test -z "$(lab run squeue -h)" || :
    valid matrix "$RESULT/matrix.json"
    jq -e '.complete == false and ([.metrics.bandwidth | .values[]?[], .cells[]?[2] | numbers] | length > 0)' "$RESULT/matrix.json"
    toposweep export "$RESULT" --format csv | grep -E '^bandwidth,' | grep ok >before

    local folder=$RESULT
    submit --resume "$folder"
    RESULT=$folder
    ends_with 0 ""
    toposweep export "$RESULT" --format csv >after
    [ -s before ]
    [ -z "$(grep -vxFf after before)" ]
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
    lab_until 60 test "$(lab run squeue -h -j "$JOB" -o %T)" != RUNNING
    ends_with 0 ""
    relaunched requeued
}

@test "behind a shared uplink cells are slow in company and normal alone, and the result says so" {
    start_lab
    lab_sweep -- --device host
    [ "$JOB_STATUS" = 0 ]
    # n1 and n2 are one leaf. Two flows share the uplink's 96 MB/s.
    jq -e '.endpoints as $ends | .metrics.bandwidth as $metric
        | [$metric.alone[] | select(($ends[.[0]].node < "n3") != ($ends[.[1]].node < "n3"))
           | {company: $metric.values[.[0]][.[1]], alone: .[2]}]
        | length >= 8 and (map(.company) | sort | .[length / 2 | floor]) < 0.07
                      and (map(.alone) | sort | .[length / 2 | floor]) > 0.086' "$RESULT/matrix.json"
    grep -q "Slow in company, recovered alone" "$LOG"
    run -0 toposweep check "$RESULT" --json
    jq -e 'any(.findings[]; .code == "congestion")' <<<"$output"
}
