#pragma once

/* If `address` is in the .NET runtime, and that is to trace, has its provider loaded. */
void dotnet_load_provider(const void *address);
