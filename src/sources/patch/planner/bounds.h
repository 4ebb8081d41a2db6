/* Finds where each function of a module starts and ends. It is the first step of a survey. */
#pragma once

#include "base/sorted.h"
#include "sources/patch/planner/survey.h"

void find_functions(struct code_survey *survey);

static inline void mark(struct code_survey *survey, uint64_t address, unsigned marks)
{
    if (address < survey->image->size)
        survey->marks[address] |= marks;
}

static inline bool contains(const struct surveyed_function *function, uint32_t address)
{
    return address - function->code.address < function->code.size;
}

static inline struct surveyed_function *function_at(const struct code_survey *survey,
                                                    uint32_t address)
{
    const size_t count = BISECT(function, &survey->functions, function->code.address <= address);

    return count && contains(&survey->functions.items[count - 1], address)
               ? &survey->functions.items[count - 1]
               : NULL;
}
