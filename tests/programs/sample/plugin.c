/* What family.c loads. */
#include "work.h"

void in_plugin(void);
void in_plugin(void)
{
    work_for(100000);
}
