#!/usr/bin/env bats
# The command and its folder, and monitoring. What is merged how is in tests/unit/test_merge*.c.
load common

# Eight nights of the simulated month. n5's NIC breaks on the 6th, and n5 is busy from the 8th on.
setup_file() {
    "$BUILD/tests/simulate" "$BATS_FILE_TMPDIR/sweeps" month nights=8 away=4,7 quick
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset SLURM_JOB_NODELIST
    cp -r "$BATS_FILE_TMPDIR/sweeps" .
}

# small NAME DAY NODES [JQ]: a sweep of two GPUs on each of the nodes, which are separated by commas.
small() {
    mkdir "$1"
    jq -n --arg day "$2" --arg nodes "$3" '[($nodes | split(","))[] | {node: ., index: (0, 1)}] as $all |
        {format: "toposweep-matrix", version: 1, run: {source: "sweep", finished: "2026-01-\($day)T02:00:00Z"},
         endpoints: $all, metrics: {bandwidth: {unit: "GB/s", values: [$all[] as $a | [$all[] |
            if . == $a then null elif .node == $a.node then 300 else 20 end]]}}} | '"${4:-.}" >"$1/matrix.json"
}

@test "merge: the manual's recipe keeps a busy bad node faulted, and every command reads the result" {
    run -1 bash -e <(declare -f toposweep && recipe docs/nightly.md 'Merge sweeps')
    [[ $output == *"2026-01-08T02:00:00Z"*"FAULT: n5 mlx5_2 slow-nic"*"last swept 2026-01-0"[67]* ]]
    valid matrix current/matrix.json
    run -1 toposweep check current --json
    valid check <(echo "$output")
    jq -e '.drain[0] == "n5" and .coverage.nodes == 12 and .coverage.oldest < "2026-01-08"' <<<"$output"
    [[ $(toposweep tiers current) == *"n[1-4]"*"n[5-8]"*"n[9-12]"* ]]
    [[ $(toposweep export current -f slurm-topology) == *"Nodes=n[1-4]"*"Nodes=n[5-8]"*"Nodes=n[9-12]"* ]]
    [[ $(toposweep show current) == *"Merged from "*" left out as outdated"*"last swept"* ]]
    [[ $(toposweep place current --gpus 8) != *n5* ]]
    toposweep report current -o report.html
    grep -q 'Merged from' report.html
}

@test "merge: a folder that is kept current equals one merge of all, also when merges overlap" {
    toposweep merge sweeps/* -o all --json >summary.json
    valid merge summary.json
    local sweep merges=()
    for sweep in sweeps/*; do
        toposweep merge "$sweep" current -o current >/dev/null 3>&- &
        merges+=($!)
    done
    for sweep in "${merges[@]}"; do wait "$sweep"; done
    diff -r all current
    toposweep merge current/matrix.json sweeps/2026-01-02 all -o current/
    diff -r all current
}

@test "merge: it overwrites nothing unasked, and a failure changes nothing" {
    toposweep merge sweeps/2026-01-01 -o current
    cp -r current before
    run -2 toposweep merge sweeps/2026-01-02 -o current
    [[ $output == *"name it as a RESULT too" ]]
    run -2 toposweep merge sweeps/2026-01-0[12] -o sweeps/2026-01-01
    [[ $output == *"a result that is not merged"* ]]
    run -2 toposweep merge current -o sweeps
    [[ $output == *"is not empty"* ]]
    truncate -s 999 sweeps/2026-01-03/matrix.json
    run -2 toposweep merge current sweeps/* -o current
    [[ $output == *sweeps/2026-01-03/matrix.json* ]]
    small undated 01 n1 'del(.run)'
    run -2 toposweep merge undated -o new
    [[ $output == *"must say when it was measured"* && ! -e new ]]
    diff -r before current
    diff -r {"$BATS_FILE_TMPDIR/",}sweeps/2026-01-01
}

@test "merge: results that were measured differently are kept apart, with the reason" {
    small a 01 n1,n2,n3
    small host 02 n1,n2 '.endpoints[].kind = "host"'
    small nccl 03 n1,n2 '.run.transport = "nccl"'
    small log 04 n1 '.run.source = "nvbandwidth"'
    small other 05 n1 '.notices = [{code: "method", text: "bandwidth is halved"}]'
    small undated 01 n1,n2,n3,n4 'del(.run.finished)'
    toposweep merge a -o alone
    run -3 toposweep merge other undated log host a nccl -o all
    [[ $output == *"undated is kept apart: a result must say when"* ]]
    [[ $output == *"host is kept apart: one result measured host memory and another whole GPUs"* ]]
    [[ $output == *"nccl is kept apart: one result went by nccl"* && $output == *"log is kept apart: "*nvbandwidth* ]]
    [[ $output == *"other is kept apart: bandwidth is halved"* ]]
    diff -r alone all
    toposweep merge host -o current
    run -3 --separate-stderr toposweep merge a current -o current --json
    jq -e '.merged == ["current"] and .kept_apart[0].result == "a"' <<<"$output"
    run -2 toposweep merge current all -o current
    [[ $output == *"current would be replaced"* ]]
}

@test "merge: the network's values by an earlier transport are not judged beside the latest" {
    # shellcheck disable=SC2016 # for jq
    local classes='.pair_classes.values = (.metrics.bandwidth.values | map(map(if . == 20 then 0 else null end))) |
        .classes = [{path: "network", transport: $ENV.BY}]'
    BY=nccl small a 01 n1,n2,n3,n4 "$classes"' | .metrics.bandwidth.values[][] |= if . == 20 then 9 else . end'
    BY=rdma small b 02 n1,n2,n3 "$classes"
    run -0 toposweep merge a b -o all
    [[ $output == *"values by nccl are kept apart, as its latest went by rdma"* ]]
    run -3 toposweep check all
    [[ $output == *"untested  n4"* ]]
    BY=rdma small c 03 n1,n2,n3,n4 "$classes"
    toposweep merge all c -o all
    [[ $(toposweep check all) == OK:*2026-01-03 ]]
}

@test "merge: slow nodes that are swept among themselves stay faulted until their figures rise" {
    # shellcheck disable=SC2016 # for jq
    local slow='.metrics.bandwidth.values |= [range(length) as $a | .[$a] | [range(length) as $b | .[$b] |
        if . == 20 and ([$all[$a, $b].node] | any(. == "n1" or . == "n2")) then 15 else . end]]'
    small a 01 n1,n3,n4,n5,n6,n7,n8 "$slow"
    small b 02 n2,n3,n4,n5,n6,n7,n8 "$slow"
    small pair 03 n1,n2 "$slow"
    small three 04 n1,n2,n3 "$slow"
    small repaired 05 n1,n2,n3
    toposweep merge a b pair -o current
    [ "$(toposweep export current -f exclude)" = "n[1-2]" ]
    toposweep merge current three -o current
    [ "$(toposweep export current -f exclude)" = "n[1-2]" ]
    toposweep merge current repaired -o current
    toposweep check current
}

@test "merge: slow nodes that never met the others are not taken for an earlier night's level" {
    small slow 01 n1,n2,n3 '.metrics.bandwidth.values[][] |= if . == 20 then 10 else . end'
    small others 02 n4,n5,n6,n7,n8,n9
    toposweep merge slow others -o current
    run -1 toposweep check current --brief
    small risen 03 n3,n4,n5
    toposweep merge current risen -o current
    run -3 toposweep check current
    [[ $output == *"untested  n[1-2]"* ]]
}

@test "merge: a node that was last seen slow is not cleared by its older values" {
    local half='.metrics.bandwidth.values[][] |= if . == 20 then 10 else . end'
    small all 01 n1,n2,n3,n4,n5,n6,n7,n8
    small three 02 n1,n2,n3 "$half"
    small others 04 n3,n4,n5,n6,n7,n8
    toposweep merge all three others -o current
    run -3 toposweep check current
    [[ $output == *"untested  n[1-2]"* ]]
}

@test "merge: neither a partner's good night nor a sweep of one node outdates slow values" {
    local half='.metrics.bandwidth.values[][] |= if . == 20 then 10 else . end' n
    for n in 2 3 4; do
        small "pair$n" "0$n" "n1,n$n" "$half"
    done
    small others 05 n2,n3,n4,n5,n6,n7
    toposweep merge pair? others -o pairs
    [ "$(toposweep export pairs -f exclude)" = n1 ]
    small slow 01 n8,n9,n10 "$half"
    small alone 06 n8
    toposweep merge slow others alone -o current
    run -1 toposweep check current
}

@test "merge: a link that a sweep of two nodes found slow is not put down to the fabric" {
    small all 01 n1,n2,n3,n4,n5,n6
    # shellcheck disable=SC2016 # for jq
    small pair 02 n1,n2 '.metrics.bandwidth |= (.values[][] |= if . == 20 then 10 else . end | .alone =
        [(0, 1) as $a | (2, 3) as $b | [$a, $b, 10], [$b, $a, 10]])'
    small first 03 n1,n3,n4
    small second 04 n2,n3,n4
    toposweep merge all pair first second -o current
    run -1 toposweep check current --brief
    [[ $output == *"slow-link"* ]]
}

@test "merge: sweeps within leaves don't outdate the slower values between them" {
    # shellcheck disable=SC2016 # for jq
    small all 01 "$(seq -s, -f n%g 24)" '.metrics.bandwidth.values |= [range(length) as $a | .[$a] |
        [range(length) as $b | if ($a / 4 | floor) == ($b / 4 | floor) then .[$b] else 14 end]]'
    local leaf
    for leaf in {1..12}; do
        small "leaf$leaf" "$((10 + leaf))" "n$((2 * leaf - 1)),n$((2 * leaf))"
    done
    toposweep merge all leaf1 -o one
    toposweep merge all leaf* -o each
    [[ $(toposweep show one && toposweep show each) != *outdated* ]]
}

@test "merge: a result from the future is kept apart, and a merged one is refused" {
    small a 01 n1,n2,n3
    small ahead 02 n1,n2,n3 ".run.finished = \"$(date -u -d '+1 hour' +%FT%TZ)\""
    small skewed 02 n1,n2,n3 ".run.finished = \"$(date -u -d '+1 minute' +%FT%TZ)\""
    toposweep merge a -o alone
    run -3 toposweep merge a ahead -o current
    [[ $output == *"ahead is kept apart: it is dated "*", and this machine's clock says "* ]]
    diff -r alone current
    run -2 toposweep merge ahead -o new
    toposweep merge current skewed -o current
    small b 01 n1,n2,n3 '.run.finished = "2020-01-01T00:00:00Z"'
    toposweep merge b -o early
    sed -i 's/2020-01-01/2100-01-01/g; s/1577836800/4102444800/g' early/matrix.json
    run -2 toposweep merge early a -o early
    [[ $output == *"early: it is dated 2100-01-01"*"merge the sweeps anew"* ]]
}

@test "merge: a few nodes don't clear the fabric, and its slow pairs are no bad links after a repair" {
    "$BUILD/tests/simulate" spine month nights=6 healthy quick rails=joined seed=18 fault=destination-spine,4,1,0.6,9,1 when=2,3
    toposweep merge spine/2026-01-0[1-5] -o current
    "$BUILD/tests/simulate" few month nights=6 healthy quick rails=joined seed=18 busy=0.75
    toposweep merge current few/2026-01-06 -o after
    run -1 toposweep check after --brief
    [[ $output == "FAULT: fabric slow-cells"* ]]
    toposweep merge current spine/2026-01-06 -o current
    [[ $(toposweep check current --brief) != FAULT* ]]
}

@test "merge: a script's times may have fractions, and a run without UUIDs hides no replacement" {
    small a 01 n1,n2,n3 '.endpoints[0].uuid = "GPU-old"'
    small b 02 n1,n2 '.run.finished = "2026-01-02T07:30:00.123456+05:30"'
    small c 03 n1,n2 '.endpoints[0].uuid = "GPU-new" | .run.finished = "2026-01-03 02:00:00+00:00"'
    [[ $(toposweep merge a b -o current) == *2026-01-02T02:00:00Z* ]]
    toposweep merge current c -o current
    run -0 toposweep export current -f csv
    [[ $output == *bandwidth,n1,1,n3,0,* && $output != *bandwidth,n1,0,n3,0,* ]]
}

@test "merge: a lost node or GPU stays lost until it is swept, or forgotten; a notice ends with its run" {
    small a 01 n1,n2,n3,n4
    small b 02 n1,n2,n3 '.losses = [{node: "n4", reason: "did not answer"}, {node: "n9", reason: "did not answer"},
        {node: "n3", index: 2, reason: "fell off the bus"}] | .notices = [{code: "relaunch", text: "it died"}]'
    small c 03 n1,n2,n3
    toposweep merge a b -o current
    [[ $(toposweep show current) == *"Notice: it died"* ]]
    toposweep merge current c -o current
    [[ $(toposweep show current) != *Notice* ]]
    [ "$(toposweep export current -f exclude)" = "n[3-4,9]" ]
    run -0 toposweep export current -f prometheus
    grep -x 'toposweep_finding{node="n9",part="n9",code="lost-node",scope="node",severity="fault"} 1' <<<"$output"
    grep -x "toposweep_node_last_measured_timestamp_seconds{node=\"n4\"} $(date -ud '2026-01-01 02:00' +%s)" <<<"$output"
    small d 04 n1,n3,n4 '.endpoints[3].index = 2'
    toposweep merge current d -o current
    [ "$(toposweep export current -f exclude)" = n9 ]
    jq '(.. | strings) |= sub("^2026"; "2007")' current/matrix.json >past.json
    [ "$(toposweep place past.json --within n2 --json | jq -s --argjson n1 "$(toposweep place past.json --within n1 --json)" \
        '(.[0].age_seconds - $n1.age_seconds) / 86400 | round')" = 1 ]
    toposweep merge current --forget n9,n2 -o current
    run -0 toposweep check current --brief
    [[ $output == "OK: 3 nodes"* ]]
}

@test "merge: a node's latest inventory comes with its XML, and a node that loses its GPUs is a fault" {
    "$BUILD/tests/simulate" two month nights=2 busy=0 nodes=3 healthy
    echo first | tee two/2026-01-01/inventory/n{1,2}.xml
    echo second >two/2026-01-02/inventory/n1.xml
    toposweep merge two/2026-01-01 -o current
    toposweep merge current two/2026-01-02 -o current
    [[ $(cat current/inventory/*.xml) == second ]]
    small gone 03 n1 '.endpoints = [] | .metrics = {}'
    mkdir gone/inventory
    jq '.gpus = []' current/inventory/n3.json >gone/inventory/n3.json
    toposweep merge current gone -o current
    run -1 toposweep check current --brief
    [[ $output == "FAULT: n3 lost-node"*"now has none"* ]]
    toposweep merge current --forget n3 -o current
    [ ! -e current/inventory/n3.json ]
    toposweep check current
}

@test "monitoring: a link has a series at each end, and the fabric one without a node" {
    "$BUILD/tests/simulate" link nodes=6 gpus=2 sweep fault=dead-link,0,0,1,3,1
    run -0 toposweep export link -f prometheus
    [ "$(grep -oP '^toposweep_finding\{node="\K\w+(?=.*"failed-link",scope="link",severity="fault")' <<<"$output" | xargs)" = "n1 n4" ]
    [ "$(toposweep export link -f prometheus --within 'n[2-4]' | grep -c ^toposweep_finding)" = 1 ]
    "$BUILD/tests/simulate" rail nodes=6 gpus=4 sweep rails=joined fault=rail,0,1,0.6
    [[ $(toposweep export rail -f prometheus | grep ^toposweep_finding) =~ ^toposweep_finding\{node=\"\",[^{]*slow-rail[^{]*$ ]]
}

@test "monitoring: promtool accepts the export and the rules, which fire as they should" {
    command -v promtool >/dev/null || skip "promtool is not installed"
    toposweep merge sweeps/* -o current
    toposweep export current -f prometheus >toposweep.prom
    promtool check metrics <toposweep.prom
    promtool test rules "$ROOT/tests/fixtures/alerts.test.yml"
    local name
    while read -r name; do
        grep -q "^${name}[{ ]" toposweep.prom
    done < <(grep -oE 'toposweep_[a-z_]+' "$ROOT/jobs/toposweep.rules.yml")
    # shellcheck disable=SC2016 # for the manual's backticks
    diff <(grep -oP 'alert: \K\w+' "$ROOT/jobs/toposweep.rules.yml") <(grep -oP '`\KToposweep\w+' "$ROOT/docs/nightly.md")
}

@test "run: --oldest-first refuses a result that it can't read, and --like beside it" {
    run -2 toposweep run --device host --oldest-first nowhere -o out
    [[ $output == *nowhere* ]]
    run -2 toposweep run --device host --oldest-first sweeps/2026-01-01 --like sweeps/2026-01-01 -o out
    [[ $output == *"leave out --oldest-first"* ]]
}
