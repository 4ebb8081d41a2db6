/* Reads the <triggers> of a session file. */
#pragma once

#include "saved/node.h"
#include "saved/saved.h"

void read_triggers(struct node_reader *reader, const xmlNode *node, trigger_vector *triggers);
