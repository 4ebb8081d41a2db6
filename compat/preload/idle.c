/*
 * LTTng needs a preload to survive fork() and another to keep its descriptors from being closed.
 * Sillage needs neither, so those two libraries are made from this file, for scripts that name
 * them.
 */
extern const char sillage_idle_preload;
