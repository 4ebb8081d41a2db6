/* What `report` and the formats of `export` that analyse a trace have in common. */
#pragma once

#include "cli/command.h"
#include "views/report.h"

/* Completes the request from the operands, --begin and --end. A NULL path is standard output. */
MUST_CHECK struct error *write_report(const struct arguments *arguments, report_writer *writer,
                                      struct report_request request, const char *path);
/* From --top and --json. */
MUST_CHECK struct error *choose_rows(const struct arguments *arguments, size_t *most_rows);
