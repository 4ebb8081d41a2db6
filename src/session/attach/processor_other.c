/* processor.h where attaching is refused. The functions are there only for the linker. */
#include "session/attach/processor.h"

const bool processor_can_attach = false;
const size_t signal_frame_reach = 0;

#define NEVER_CALLED(name) ".globl " #name "\n.hidden " #name "\n.set " #name ", never_called\n"

__attribute__((used)) static void never_called(void)
{
    __builtin_trap();
}

__asm__(NEVER_CALLED(processor_read) NEVER_CALLED(processor_move)
            NEVER_CALLED(processor_hide_interruption) NEVER_CALLED(processor_before_release)
                NEVER_CALLED(processor_finish_call) NEVER_CALLED(processor_make_frame)
                    NEVER_CALLED(processor_start_errand) NEVER_CALLED(processor_return_to_call)
                        NEVER_CALLED(processor_find_signal_frame) NEVER_CALLED(errand_code)
                            NEVER_CALLED(errand_code_copy) NEVER_CALLED(errand_code_meeting)
                                NEVER_CALLED(errand_code_end));
