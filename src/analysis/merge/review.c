#include "analysis/merge/review.h"

#include "analysis/merge.h"
#include "model/ages/outdated.h"

static int review_zone(const Components *components, const Metric *metric, Zone zone, Error *error)
{
    MetricAges *ages = ages_metric(components->matrix->ages, metric->name);
    Residuals residuals;
    int status = residuals_of_metric(&residuals, components, metric, zone, error);
    if (status == 0 && ages && residuals.count > 0 &&
        ((zone == ZONE_NETWORK && review_uplinks(&residuals, ages, error) < 0) ||
         review_levels(&residuals, ages, error) < 0))
        status = -1;
    residuals_free(&residuals);
    return status;
}

int merge_review(Result *result, Error *error)
{
    const Matrix *matrix = &result->matrix;
    if (!matrix->ages)
        return 0;
    Components components;
    int status = components_create(&components, result, error);
    for (size_t i = 0; i < matrix->metric_count; i++)
        for (Zone zone = 0; status == 0 && zone < ZONE_COUNT; zone++)
            status = review_zone(&components, matrix->metrics[i], zone, error);
    components_free(&components);
    return status < 0 ? -1 : result_drop_outdated(result, LEAST_RECOVERY, error);
}
