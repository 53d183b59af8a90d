#!/usr/bin/env bats
# What the report holds. report_use.bats has what a reader does with it.
# bats file_tags=browser
load common
load browser
load report
load cabling

STORED=$ROOT/tests/fixtures/result-v1

setup_file() {
    start_browser_if_installed
}

@test "8 GPUs: hover shows each metric's value, and the page asks for nothing" {
    "$BUILD/tests/simulate" result nodes=1 design=cube-mesh inventories classes noise=0.005
    open_report result
    text_is '#headline' "No fault found"
    hover_shows 1 5 "n1:1 → n1:5|$(cell result bandwidth 1 5) GB/s|*|Reverse: $(cell result bandwidth 5 1) GB/s|Path: nvlink ×2, peer"
    text_is '#scale-title' "bandwidth, GB/s*: higher is better"
    browser_click '#metric option:last-child'
    hover_shows 7 0 "n1:7 → n1:0|$(cell result latency 7 0) us|*"
    text_is '#scale-title' "latency, us*: lower is better"
    page_is "document.querySelector('.diagram').textContent" "*PCIe switchGPU 4*mlx5_7*NUMA 1*"
    page_is "document.querySelectorAll('.diagram path.nvlink').length" 16
    console_is_empty
    run -1 grep -E 'https?:|(src|href)="[^d]' page.html
}

@test "128 GPUs: zoom from nodes to the right GPUs, and a resize only repaints" {
    "$BUILD/tests/simulate" result nodes=16 bandwidth-only inventories classes noise=0.02 fault=gpu,6,5,0.4
    open_report result
    text_is '#headline' "1 fault: drain n7"
    hover_shows 6 12 "n7 → n13|*|The worst pair: n7:5 → n13:*|64 pairs from *"
    browser_mouse down up
    hover_shows 5 2 "n7:5 → n13:2|$(cell result bandwidth 53 98) GB/s|[56]?% of the expected 24.*"
    browser_click '#back'
    browser_mouse "$(middle 2 10)" down "$(middle 3 11)" up
    hover_shows 15 0 "n4:7 → n11:0|*"
    browser_value "(heatMap.grid.old = heatMap.drawing.old = true)"
    resize_to 1100 600
    page_is "[heatMap.grid.old, heatMap.drawing.old].join()" true,true
    resize_to 500 600
    page_is "[heatMap.grid.old, heatMap.drawing.old].join()" true,
    browser_resize 0 0
    console_is_empty
}

@test "a finding has its causes and identity, and only what deviates has a colour" {
    "$BUILD/tests/simulate" result nodes=2 gpus=4 inventories classes noise=0.01 fault=gpu,1,2,0.4
    edit_json result/inventory/n2.json \
        '.gpus[2] += {problem: "fell off the bus", link_under_load: {speed: 32, width: 8}}'
    open_report result
    text_is '#tested' "2 nodes, 8 of 8 GPUs|56 of 56 GPU pairs: bandwidth, *"
    toposweep check result --json | jq -r '.findings[0] | .pci, .uuid, .causes[].summary' >parts
    (($(wc -l <parts) > 2))
    while read -r part; do text_is .finding "*$part*"; done <parts
    [ "$(colour 0 1)" = "$(colour 0 4)" ]
    [ "$(colour 0 1)" != "$(colour 4 6)" ]
    console_is_empty

    "$BUILD/tests/simulate" healthy nodes=8 design=bridge tiers=2 tier-cost=0.2 inventories classes noise=0.02
    open_report healthy
    page_is 'metrics.some(metric => metric.cells.deviates.some(Boolean))' false
    page_is 'document.querySelectorAll(".fault").length' 0
}

@test "every cell reaches the page, from a sampled matrix in any order" {
    "$BUILD/tests/simulate" result nodes=40 quick bandwidth-only shuffled-endpoints noise=0.2
    jq '.metrics.own = {unit: "points", cells: [[0, 1, 0], [0, 2, -1234.4], [95, 3, 9.9996e-7]]}' \
        result/matrix.json >own.json
    open_report own.json
    browser_value 'JSON.stringify(metrics.map(metric => { const cells = [];
        metric.eachBetween(order, order, ({from, to, value}) => cells.push([from, to, value]));
        return cells; }))' >shown.json
    jq -e --slurpfile shown shown.json '[.metrics[].cells | sort[]] as $wanted | [$shown[0][] | sort[]]
        | length == ($wanted | length) and length > 2000 and ([., $wanted] | transpose
        | all(.[0][:2] == .[1][:2] and (.[0][2] - .[1][2] | fabs) <= 5.001e-4 * (.[1][2] | fabs)))' own.json
    console_is_empty
}

@test "failed, unmeasured and retested cells differ, and notices and losses are said" {
    open_report "$STORED"
    hover_shows 2 3 "n10:0 → n10:1|failed: wrong data|Reverse: 92.95 GB/s|*"
    hover_shows 1 3 "n2:1 → n10:1|not measured|*"
    hover_shows 1 2 "*|10.4 GB/s|*Retested alone: 21.5 GB/s|*"
    [ "$(for place in "2 3" "1 3" "0 1"; do colour "${place% *}" "${place#* }"; done | sort -u | wc -l)" = 3 ]
    text_is '#untested' "*the sweep did not finish*n11 (never joined)*"
    text_is '#findings > :last-child' "? notice* on how this was measured"
    browser_click '#remarks summary'
    text_is '#remarks' "*staged through host memory*"
    page_is "byId('nodes').textContent" "*NUMA 2*no CPUs*"
    text_is '#nodes' "*no GPU*"
    console_is_empty
}

@test "the findings' failed measurements add up to the page's" {
    "$BUILD/tests/simulate" result nodes=4 gpus=4 fault=dead-gpu,1,2,0 fault=dead-link,2,0,0,3,1
    open_report result
    text_is '#tested' "*|32 measurements failed"
    page_is 'findings.map(finding => finding.evidence).sort().join()' "2 measurements,30 measurements"
}

@test "Map marks all pairs with no part in common, whichever metric shows each" {
    # Slow: each of 24 nodes with the next, those from n16 on in another metric only.
    jq -n 'def metric(slow): {unit: "GB/s", values: [range(24) as $a | [range(24) as $b | ([$a, $b] | min) as $low
            | if $a == $b then null elif ($a - $b | fabs) == 1 and ($low | slow) then 6 else 24 + ($a + $b) % 3 / 20 end]]};
        {format: "toposweep-matrix", version: 1, endpoints: [range(24) | {node: "n\(.)", index: 0}],
            metrics: {bandwidth: metric(. < 16), bandwidth_read: metric(. >= 16)}}' >matrix.json
    open_report matrix.json
    text_is .finding "* in 23 pairs with no part in common*|Evidence: the median of 23 pairs, *; it also shows in bandwidth_read|*"
    press Map "23 pairs"
    marked_are "n0:0>n1:0 n1:0>n0:0 n1:0>n2:0 * n22:0>n23:0 n23:0>n22:0"
    page_is 'heatMap.grid.blocks.flat().filter(block => block.marked).length' 46
    text_is '#marking' "*Other metrics show 7 of these pairs: bandwidth_read|*"
    console_is_empty
}

@test "a merged result tells when each node and each pair was measured" {
    "$BUILD/tests/simulate" sweeps month nights=4 busy=0 healthy nodes=9 gpus=8 bandwidth-only away=4,1
    toposweep merge sweeps/* -o current
    local old new
    old="$(jq -r .run.finished sweeps/2026-01-01/matrix.json), 3 days before the newest sweep"
    new="$(jq -r .run.finished sweeps/2026-01-04/matrix.json), in the newest sweep"
    open_report current
    text_is '#tested' "*|All swept since 2026-01-01|*"
    text_is '#nodes' "*|n4 · * · swept $new|n5 · * · swept $old|n6 *"
    open_page page.html '#rows=n4,n5&columns=n6'
    hover_shows 0 0 "n4:0 → n6:0|*|Measured: $new"
    hover_shows 8 0 "n5:0 → n6:0|*|Measured: $old"
    open_report current --size 1K
    hover_shows 4 5 "n5 → n6|*|Oldest pair: $old"
    hover_shows 3 5 "n4 → n6|*|Oldest pair: $new"
    console_is_empty
}

@test "names stay text" {
    local name='</script><script>document.title=1</script><!--<img src=x>'
    mkdir -p odd/inventory
    for file in matrix.json inventory/n2.json inventory/n10.json; do
        jq --arg name "$name" 'walk(if . == "n10" then "=1+1&at:,%"
            elif IN("n2", "Example GPU", "mlx5_0") then $name else . end)' "$STORED/$file" >"odd/$file"
    done
    open_report odd
    hover_shows 0 2 "$name:0 → =1+1&at:,%:0|21.52 GB/s|*"
    browser_mouse down up
    open_page page.html "$(browser_value location.hash)"
    hover_shows 0 0 "$name:0 → =1+1&at:,%:0|21.52 GB/s|*"
    text_is '#nodes' "*$name*"
    text_is '#drain' "*Don't paste this into a command*"
    page_is "byId('drain').querySelector('button')" null
    browser_enter '#filter' '=1+1&at:,%'
    text_is '#found' "1 of * nodes"
    page_is 'document.images.length + document.title.startsWith("GPU")' 1
    console_is_empty
}

@test "a result without pairs has a page without a map" {
    for endpoints in '' '{"node": "n1", "index": 0}'; do
        echo '{"format": "toposweep-matrix", "version": 1, "metrics": {},' \
            "\"endpoints\": [$endpoints]}" >lone.json
        open_report lone.json
        text_is '#headline' "Incomplete: nothing could be judged"
        page_is 'byId("heat").hidden' true
        console_is_empty
    done
}

@test "a page that is too small for all values has those of each fault, and sums up the rest" {
    "$BUILD/tests/simulate" result nodes=40 bandwidth-only inventories classes noise=0.02 \
        fault=rail,0,4,0.5 fault=gpu-within,4,3,0.5 fault=dead-nic,30,2,0 fault=link,10,1,0.7,20,6
    open_report result --size 210000
    (($(stat -c %s page.html) <= 210000))
    text_is '#omitted' "To stay small, *"
    page_is 'heatMap.grid.blocks.flat().reduce((sum, block) => sum + block.measured + block.failed, 0)' $((320 * 319))
    press Map "n11 GPU 1"
    marked_are "n11:1>n21:6 n21:6>n11:1"
    hover_shows 1 14 "n11:1 → n21:6|$(cell result bandwidth 81 166) GB/s|*"
    press Map "n5 GPU 3"
    hover_shows 3 0 "n5:3 → n5:0|$(cell result bandwidth 35 32) GB/s|*"
    press Map "n31 mlx5_2"
    hover_shows 10 0 "n31:2 → n*:0|failed: timed out|*"
    press Map "mlx5_4"
    browser_click '#marking button'
    page_is 'heatMap.grid.blocks.flat().filter(block => block.marked && block.exact).length' 30
    open_page page.html '#rows=n1&columns=n40'
    hover_shows 0 1 "n1:0 → n40:1|healthy|*|Its value is left out *|The 64 GPU pairs between these nodes: *"
    console_is_empty
}

@test "a full page leaves out further metrics, unless all are asked for" {
    jq -n '{format: "toposweep-matrix", version: 1, endpoints: [range(2) | {node: "n\(.)", index: 0}],
        metrics: ({unit: "us", cells: [[0, 1, 2]]} | {bandwidth: (.unit = "GB/s"), own: ., latency: .})}' >matrix.json
    toposweep report matrix.json -o page.html --size 1K
    grep -qF '"omitted":["own"]' page.html
    toposweep report matrix.json -o page.html --size 1K --all
    grep -qF '"omitted":[]' page.html
}

@test "with a cabling, a finding has its switch and port, and the tree the switches' names" {
    fabric 2 4 2 >fabric.txt
    "$BUILD/tests/simulate" result nodes=0 gpus=2 bandwidth-only inventories classes cabling=fabric.txt \
        broken=switch,leaf-2-1,0.5 fault=nic,2,0,0.5
    open_report result --ibnetdiscover fabric.txt
    press "Copy ticket" "n3 mlx5_0"
    pasted_is "*|Switch: leaf-1-0, port 3|*"
    text_is .tree "spine-1 spine-2|8 nodes|leaf-1-0 leaf-1-1|n1 n2 n3 n4|leaf-2-0 leaf-2-1|n5 n6 n7 n8|switch leaf-2-1: *"
    page_is "[...document.querySelectorAll('.tree :is(.switch, .chip).fault')].map(each => each.textContent).join()" n3,leaf-2-1
    console_is_empty
}

@test "a refusal leaves no file and replaces no result" {
    cp "$STORED/matrix.json" .
    run -2 toposweep report matrix.json
    [[ $output == *"-o FILE.html"* ]]
    run -2 toposweep report matrix.json -o matrix.json
    cmp matrix.json "$STORED/matrix.json"
    run -2 toposweep report matrix.json -o absent/page.html
    [[ $output == *"can't write absent/page.html"* ]]
    run -2 toposweep report matrix.json -o page.html --within n2,n3
    [[ $output == *"the result has no node 'n3'"* ]]
    run -2 toposweep report absent.json -o page.html
    [ "$(ls)" = matrix.json ]
}

@test "only an earlier report or an empty file is replaced" {
    echo "<html>mine</html>" >index.html
    run -2 toposweep report "$STORED" -o index.html
    [[ $output == *"index.html exists and is not a report"* ]]
    [ "$(cat index.html)" = "<html>mine</html>" ]
    : >page
    toposweep report "$STORED" -o page
    echo stale >>page
    toposweep report "$STORED" -o page
    [ "$(tail -n 1 page)" = "</html>" ]
}

@test "the groups of a collective are a table, with names as text" {
    jq -n '{format: "toposweep-matrix", version: 1, metrics: {}, endpoints: [range(4) | {node: "n\(. / 2 | floor)", index: .}],
        groups: [{kind: "leaf", name: "<b>s", members: [0, 1, 2, 3]}, {kind: "node", name: "n1", members: [2, 3], cause: "no answer"}],
        group_metrics: {all_reduce: {unit: "GB/s", values: [41.5, null], failures: [[1, "timeout"]]}}}' >groups.json
    open_report groups.json
    text_is '#collectives' "*leaf <b>s*41.5*n1*timed out*no answer*"
    console_is_empty
}
