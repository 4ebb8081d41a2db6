#pragma once

/* If `address` is in the .NET runtime, and that was asked to trace, sees that its provider is
 * loaded. */
void dotnet_load_provider(const void *address);
