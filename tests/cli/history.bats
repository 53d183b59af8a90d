#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # jq expands the filters, and run sets stderr
load common

setup_file() {
    mkdir "$BATS_FILE_TMPDIR/watch"
    "$BUILD/tests/simulate" "$BATS_FILE_TMPDIR/watch/sweeps" month bandwidth-only
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    nights=$BATS_FILE_TMPDIR/watch/sweeps
}

@test "history: the manual's recipe tells the month, in the terminal, as JSON and on a page" {
    ln -s "$BATS_FILE_TMPDIR/watch" watch
    run -1 eval "$(recipe docs/history.md "Read the history")"
    [[ ${lines[0]} == "FAULT: "*"(1 recurring)"*"1 change" ]]
    [[ $output == *"n5 mlx5_2"*"First seen 2026-01-06 (not yet on 2026-01-05)"*"··███▁▁··▁▁▁▁"* ]]
    [[ $output == *"declines by 0."[12]?"% a day"* && $output == *"n2 GPU 2: replaced"* ]]
    [ "$(grep -c '<article' history.html)" = 4 ]
    run -1 grep -E '<script|https?:' history.html
    run -0 eval "$(recipe docs/history.md "In a script")"
    [[ ${lines[0]} == $'2026-01-06T02:00:00Z\tslow-nic\tn5' ]]
}

@test "history: neither the order of the results nor of their keys matters" {
    cp -r "$nights"/2026-01-0[1-8] .
    toposweep history ./2026-* --json >sorted.json || [ $? = 1 ]
    valid history sorted.json
    jq '{metrics, format, version} + .' "$nights/2026-01-03/matrix.json" >2026-01-03/matrix.json
    run -1 toposweep history ./2026-01-0{7,3,8,1,5,2,6,4} --json
    diff sorted.json - <<<"$output"
}

@test "history: a copy and a merged result are left out, and change nothing" {
    toposweep merge "$nights"/2026-01-0[3-6] -o merged
    cp -r "$nights/2026-01-01" copy
    run -0 --separate-stderr toposweep history "$nights"/2026-01-0[12] "$nights/2026-01-02/matrix.json" copy merged --json
    [[ $stderr == *"copy is the same result as"* && $stderr == *"merged is a merged result"* ]]
    jq -e '[.skipped[].reason] == ["duplicate", "duplicate", "merged"] and (.results | length) == 2 and .findings == []' <<<"$output"
    run -2 toposweep history merged
}

@test "history: a result that can't be read or has no date makes it incomplete, and hides no fault" {
    mkdir empty
    head -c 9000 "$nights/2026-01-03/matrix.json" >cut.json
    jq 'del(.run)' "$nights/2026-01-03/matrix.json" >undated.json
    run -3 --separate-stderr toposweep history "$nights"/2026-01-0[12] empty cut.json undated.json --json
    [[ $stderr == *"cut.json: line "* && $stderr == *"empty is not a result"* && $stderr == *"undated.json has no date"* ]]
    jq -e '.outcome == "incomplete" and [.skipped[].reason] == ["unreadable", "unreadable", "undated"]' <<<"$output"
    valid history <(echo "$output")
    run -1 toposweep history "$nights/2026-01-06" cut.json
    run -2 toposweep history "$nights/2026-01-06" absent
    [[ $output == *"absent: No such file"* ]]
    run -2 toposweep history <(cat undated.json)
}

@test "history: a result from the future is left out, and clears no fault" {
    jq '.run.finished = "2100-01-01T00:00:00Z"' "$nights/2026-01-02/matrix.json" >ahead.json
    run -1 toposweep history "$nights/2026-01-06" ahead.json
    [[ $output == *"ahead.json is from the future: it is dated 2100-01-01"* ]]
    run -3 toposweep history "$nights/2026-01-01" ahead.json
}

@test "history: --within, --expect and --nodes choose and list nodes" {
    run -0 toposweep history "$nights"/2026-01-0[5-7] --within 'n[1-2],n99' --expect 'n[1-12],n99' --nodes
    [[ $output == *"n99: not measured in any of the results"*"  ···  n99" && $output != *n5* ]]
    run -2 toposweep history "$nights/2026-01-06" --within typo
}

@test "history: names stay text, and the page replaces only a page" {
    jq '.endpoints[].node |= sub("^n5$"; "<b>\u001b[2J")' "$nights/2026-01-06/matrix.json" >odd.json
    run -1 toposweep history odd.json -o page.html --nodes
    [[ $output == *'<b>\x1b[2J'* && $output != *$'\e'* ]]
    grep -qF '&#60;b&#62;' page.html
    run -1 grep -F '<b>' page.html
    run -1 toposweep history odd.json -o page.html
    run -2 toposweep history odd.json -o odd.json
    jq -e .endpoints odd.json
}

@test "history: a node's own result does not clear a fault that a sweep of several nodes found" {
    "$BUILD/tests/simulate" 1 nodes=3 gpus=4 bandwidth-only fault=corrupt-gpu,0,1,0
    "$BUILD/tests/simulate" 2 nodes=1 gpus=4 bandwidth-only
    "$BUILD/tests/simulate" 3 nodes=3 gpus=4 bandwidth-only
    for day in 1 2 3; do
        jq --arg day $day '.run.finished = "2026-01-0\($day)T02:00:00Z"' $day/matrix.json >$day.json
    done
    run -1 toposweep history 1.json 2.json
    [[ $output == *"not tested since"* ]]
    run -0 toposweep history 1.json 2.json 3.json
    [[ $output == *"healthy since 2026-01-03"* ]]
}
