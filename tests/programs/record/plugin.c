#include "numbered.h"

void plugin_emit(int writer, long number);

void plugin_emit(int writer, long number)
{
    emit_either(writer, number);
}
