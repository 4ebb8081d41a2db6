/* GNU ld script
   What -llttng-ust means. Code that was compiled with Sillage's headers needs libsillage, and a
   provider that was compiled with LTTng's own needs the stand-in. liblttng-ust.so.1 is not named:
   a program that calls unshare() would get it, and its thread, for no reason. */
INPUT(libsillage.so.1 AS_NEEDED(liblttng-ust-tracepoint.so.1))
