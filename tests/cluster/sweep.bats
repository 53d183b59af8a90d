# `sbatch jobs/sweep.sbatch` on a real Slurm, between the ranks' host memory.
load lab

teardown() {
    lab_stop
}

# swept ENDPOINTS [SBATCH-OPTION...]: the job succeeds with these endpoints, such as "n1:0 n2:0".
swept() {
    lab_sweep "${@:2}" -- --device host --no-retest --probes "${PROBES:-latency}"
    [ "$JOB_STATUS" = 0 ]
    [ "$(jq -r '.endpoints[] | "\(.node):\(.index)"' "$RESULT/matrix.json" | xargs)" = "$1" ]
}

# bandwidths CONDITION: of the cells whose .from and .to nodes meet it.
bandwidths() {
    jq -c '.endpoints as $ends | [.metrics.bandwidth.values | paths(numbers) as $at
        | {from: $ends[$at[0]].node, to: $ends[$at[1]].node, value: getpath($at)}
        | select('"$1"') | .value] | sort' "$RESULT/matrix.json" | tee -a /dev/stderr
}

unswept() {
    tail -n 3 "$LOG" | sed -n 's/.*not swept in partition.*: \([^ ]*\) (.*/\1/p' | sort | xargs
}

faults() {
    toposweep check "$RESULT" --json | tee -a /dev/stderr |
        jq -r '.findings[] | select(.severity == "fault") | .scope, .nodes[]' | xargs
}

start_healthy_lab() {
    need_root
    lab_start "$@"
    lab shape all 800
}

@test "sweep: nodes of 4, 4, 2 and 8 GPUs fill every cell, and a link shaped one way reads its rate" {
    lab_start 4 4 2 8
    [ "$(id -u)" != 0 ] || lab shape node n1 out 400
    PROBES=default swept "$(echo n1:{0..3} n2:{0..3} n3:{0..1} n4:{0..7})"
    for metric in bandwidth bandwidth_bidirectional latency; do
        jq -e ".metrics.$metric.values | [paths(numbers > 0) | select(.[0] != .[1])] | length == 18 * 17" \
            "$RESULT/matrix.json"
    done
    valid matrix "$RESULT/matrix.json"
    valid inventory "$RESULT"/inventory/n{1..4}.json
    valid_journal "$RESULT/cells.jsonl"
    ls "$RESULT"/inventory/n{1..4}.xml
    tail -n 40 "$LOG" | grep -F "18 endpoints on 4 nodes"

    need_root
    bandwidths '.from == "n1" and .to != "n1"' | jq -e 'length == 56 and min > 0.0432 and max < 0.0528'
    bandwidths '.from != "n1" and .to == "n1"' | jq -e 'length == 56 and min > 2 * 0.048'
}

@test "sweep: -N, -w, -p and --reservation narrow it, and the log names the nodes left out" {
    mkdir "$BATS_TEST_TMPDIR/extra"
    echo "PartitionName=rear Nodes=n[3-4] State=UP" >"$BATS_TEST_TMPDIR/extra/slurm.extra"
    LAB_EXTRA=$BATS_TEST_TMPDIR/extra lab_start 1 1 2 1
    swept "n1:0 n2:0" -N2
    [ "$(unswept)" = "n[3-4]" ]
    swept "n2:0 n4:0" -w n2,n4
    [[ $(unswept) =~ ^(n1\ n3|n\[1,3\])$ ]]
    swept "n3:0 n3:1 n4:0" -p rear
    [ -z "$(unswept)" ]
    lab run scontrol create reservation ReservationName=repair Nodes=n1,n4 Users="$(id -un)" \
        StartTime=now Duration=10
    swept "n1:0 n4:0" --reservation repair
}

# Without direct connections, PMIx's misaddressed messages hang every start, and not just some.
@test "sweep: a part of the job's nodes starts at the first launch" {
    lab_start 1 1 1 1
    swept "n2:0 n4:0" -w n2,n4 --export=ALL,SLURM_PMIX_DIRECT_CONN=false,TOPOSWEEP_START_SECONDS=15
    run -1 grep "going on with" "$LOG"
}

@test "sweep: bare, it takes the free nodes whole, also one without GPUs" {
    lab_start 2 0 1 1 1
    lab run scontrol update NodeName=n4 State=drain Reason=repair
    lab_submit -w n5 --wrap 'sleep 100'
    lab_until 20 test -e "$LOG"
    swept "n1:0 n1:1 n2:0 n3:0"
    jq -e '.gpus == []' "$RESULT/inventory/n2.json"
    [ "$(unswept)" = "n4 n5" ]
    run -0 lab run scontrol show job "$JOB"
    [[ $output == *OverSubscribe=NO* && $output != *TimeLimit=UNLIMITED* ]]
}

@test "sweep: a healthy lab has no fault, and takes the rounds that plan says" {
    start_healthy_lab 2 2 2 2
    lab_sweep -- --device host
    toposweep plan "$RESULT" --json >plan.json
    run -0 toposweep check "$RESULT"
    diff <(jq -c '[.phases[] | select(.kind != "retest" and .rounds > 0) | .kind, .rounds]' plan.json) \
        <(jq -c '[.run.phases[] | select(.kind != "retest") | .kind, .rounds]' "$RESULT/matrix.json")
}

@test "sweep: a shaped node is the only fault" {
    start_healthy_lab 2 2 2 2
    lab shape node n3 both 400
    lab_sweep -- --device host
    [ "$(faults)" = "node n3" ]
}

@test "sweep: a shaped node pair is the only fault" {
    start_healthy_lab 2 2 2 2
    lab shape pair n1 n4 400
    lab_sweep -- --device host
    [ "$(faults)" = "link n1 n4" ]
}
