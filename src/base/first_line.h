/* For files that hold one value, as those of /proc and /sys do. */
#pragma once

/* Without its line feed, and cut to fit. "" if there is none, or the file cannot be read. */
void read_first_line(const char *path, char *line, int size);
