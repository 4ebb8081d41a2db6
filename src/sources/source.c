/* The table of sources. */
#include "sources/source.h"

#include "sources/kernel/kernel.h"
#include "sources/sample/sample.h"

const struct event_source_ops *domain_source(enum domain domain)
{
    static const struct event_source_ops *const sources[] = {
        [WRITER_PROGRAMS] = NULL,
        [WRITER_KERNEL] = &kernel_source_ops,
        [WRITER_SAMPLER] = &sample_source_ops,
    };

    return sources[domain_table[domain].writer];
}
