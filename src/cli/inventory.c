#include "base/memory.h"
#include "cli/command.h"
#include "cli/options.h"
#include "format/inventory_json.h"
#include "node/host.h"
#include "present/inventory_text.h"

int command_inventory(int argc, char **argv)
{
    const char *topology = NULL;
    bool json = false;
    const Option options[] = {
        {"topology", 0, OPTION_TEXT, &topology, "FILE.xml", "read a saved hwloc topology instead"},
        {"json", 0, OPTION_FLAG, &json, NULL, "print the inventory document"},
    };
    const Usage usage = {"inventory [OPTION...]",
                         "Lists this node's packages, NUMA nodes, GPUs, NVLinks and NICs, without "
                         "measuring.",
                         options,
                         COUNT_OF(options),
                         0,
                         0};
    Error error;
    Operands operands;
    ParseOutcome outcome = options_parse(&usage, argc, argv, &operands, &error);
    if (outcome != PARSE_OK)
        return options_explain(&usage, outcome, &error);

    Host *host = topology ? host_load_xml(topology, &error) : host_discover(HOST_COMPLETE, &error);
    if (!host)
        return command_fail(topology ? EXIT_USAGE : EXIT_INCOMPLETE, &error);
    int status =
        (json ? inventory_json_write : inventory_text_print)(stdout, host_inventory(host), &error);
    host_destroy(host);
    return status < 0 ? command_fail(EXIT_USAGE, &error) : EXIT_FINE;
}
