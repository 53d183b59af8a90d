#pragma once

#include "probe/stream.h"

/* A stream to (LANE_OUT) or from (LANE_IN) a NUMA node's area. `copy` holds its flow. */
Stream host_copy_stream(Session *session, CopyFlow *copy, const NumaArea *area, Lane lane,
                        Engine engine, MetricId metric);
