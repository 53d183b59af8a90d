/* What a build without a GPU toolkit has in place of device/gpu/. */
#include "base/text.h"
#include "device/device.h"
#include "device/survey.h"

static const char problem[] = "this toposweep was built without CUDA or HIP";

int survey_gpus(Survey *survey, Error *error)
{
    (void)error;
    *survey = (Survey){0};
    TEXT_COPY(survey->problem, problem);
    return 0;
}

Device *gpu_device_open(int ordinal, Error *error)
{
    (void)ordinal;
    error_write(error, "%s", problem);
    return NULL;
}
