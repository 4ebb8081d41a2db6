/* Takes the process out of the kernel for good, for real time or a sandbox: see syscall_ban.h. */
#pragma once

#include "probe/syscall_ban.h"

/* Makes every system call that later events would need, then bans them. Leaves errno alone. */
void stop_system_calls(unsigned reasons);
