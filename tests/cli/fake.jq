# Questions to a matrix that was measured on the fake GPU runtime.

def all_metrics: .metrics, .numa_metrics, .endpoint_metrics | . // {} | to_entries[];

# Each cell of a metric that has a value, as [from, to, value], or as [endpoint, value].
def cells:
    (.cells // [])[],
    (.values // [] | paths(numbers) as $place | $place + [getpath($place)]);

# The pairs that failed in any metric.
def failed_pairs: [.metrics[].failures // [] | .[][:2]] | unique;

# The statuses that any cell failed with.
def failed: [all_metrics | (.value.failures // [])[][-1]] | unique;

# The transports of the measured pairs, by path.
def classes: [.classes[] | select(.transport != "unknown") | [.path, .transport]] | unique;

# The cells within nodes that differ from what the fake's link model gives, as [metric, from, to].
# nvlinked takes [from, to]. Only figures that the device times follow the model.
def off_model(nvlinked):
    .endpoints as $endpoints
    | {bandwidth: [275, 25], bandwidth_read: [275, 25],
       bandwidth_kernel: [275, 25], bandwidth_kernel_read: [275, 25],
       bandwidth_bidirectional: [550, 50], bandwidth_read_bidirectional: [550, 50],
       bandwidth_kernel_bidirectional: [550, 50], bandwidth_kernel_read_bidirectional: [550, 50],
       latency: [0.8, 1.2], latency_host_flag: [1.2, 1.2], latency_chase: [1.6, 2.4],
       all_to_one: [275, 25], integrity: [1, 1]} as $model
    | [.metrics | to_entries[] | .key as $metric | select($model[$metric])
       | (reduce (.value | cells) as [$from, $to, $value] ([]; .[$from][$to] = $value)) as $values
       | range($endpoints | length) as $from | range($endpoints | length) as $to
       | select($from != $to and $endpoints[$from].node == $endpoints[$to].node)
       | $model[$metric][if [$endpoints[$from, $to].index] | nvlinked then 0 else 1 end] as $wanted
       | select(($values[$from][$to] // 0) / $wanted - 1 | fabs > 0.01)
       | [$metric, $from, $to]];

def bridged: (.[0] / 2 | floor) == (.[1] / 2 | floor);

# The pairs that are off the model in any metric.
def off_model_pairs(nvlinked): [off_model(nvlinked)[][1:]] | unique;
