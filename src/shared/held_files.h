/*
 * How a program hands `sillage record` the file of each object that it loads, so that the symbols
 * can be read even if the file is deleted or replaced before the recording ends.
 *
 * It connects to an abstract SOCK_SEQPACKET socket and sends one message with the descriptor, never
 * waiting. The message is a byte with the size of the build id, the build id, and the path.
 */
#pragma once

#include "shared/seccomp.h"

/*
 * The recorder's seccomp_count_exactly(), a colon, and the socket's name. A program with another
 * count sends nothing: a filter that the recorder lacks may kill it for making a socket.
 */
#define HELD_FILES_VARIABLE "SILLAGE_HELD_FILES"
