/* The exports that need libraries which `sillage` itself does not load. */
#pragma once

#include "views/report.h"

MUST_CHECK report_writer report_as_pftrace;
/* One request of OTLP's JSON on each line. */
MUST_CHECK report_writer report_as_otlp;
/* Posts those to otlp://HOST[:PORT][/PATH], or to otlps:// with TLS. */
MUST_CHECK struct error *report_to_collector(const struct report_request *request,
                                             const char *address);
