/* What the terminal and the page share. */
#pragma once

#include "analysis/history.h"
#include "present/wording.h"

/* "2026-01-06", in UTC; with the time of day if another sweep has that date. */
Word sweep_date(const History *history, int sweep);
/* "FAULT: 2 faults, of which 1 recurs; 1 change" */
Phrase history_headline(const History *history);
/* "30 sweeps of 12 nodes, from ... to ..." */
Phrase history_extent(const History *history);
/* "fault", "recurs", "gone", "trend", "change" or "note" */
const char *entry_label(const HistoryEntry *entry);
/* Since when, how often and until when. */
Phrase entry_dates(const History *history, const HistoryEntry *entry);
/* "GPU 2: GPU-... in place of GPU-..."; empty for a version, which the summary has. */
Phrase identity_phrase(const DeviceChange *change);
/* "bandwidth on the network", with the method if the history has that in several. */
Phrase quantity_phrase(const History *history, const Quantity *quantity);

/* One point for each column of a drawing, of the sweeps that share it. */
typedef struct {
    PointState state; /* the worst */
    double value;     /* the mean of those in that state, or NAN */
} CurveColumn;

/* `count` is at most that of the sweeps. */
void curve_columns(const HistoryCurve *curve, size_t sweeps, CurveColumn *columns, size_t count);

typedef struct {
    double low, high;
} CurveRange;

/* Of its values, NAN without any. */
CurveRange curve_range(const HistoryCurve *curve);
/* The same widened, so that noise is not drawn as large as a loss. */
CurveRange curve_axis(const HistoryCurve *curve);
