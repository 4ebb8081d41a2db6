#pragma once

#include "ctf/folder_names.h"
