/* The options of `sillage relay`, which cli/relay/main.c acts on. */
#include "cli/command.h"
#include "stream/relay/quota.h"

static const struct command_option options[] = {
    {"output", 'o', "DIR", "Keep traces below DIR (default: ~/lttng-traces)", COMPLETE_PATH, NULL},
    {"control-port", 'C', "URL",
     .help = "Listen for senders there (default: tcp://localhost:5342)"},
    {"data-port", 'D', "URL", .help = "Listen for senders there too; each uses only one port"},
    {"live-port", 'L', "URL",
     .help = "Listen for live viewers there (default: tcp://localhost:5344)"},
    {"dynamic-port-allocation",
     .help = "Let the system choose each port that is left out or 0, and write them to "
             "control.port, data.port and live.port in ~/.lttng"},
    {"tls", 0, "DIR",
     "Take only senders with a certificate that DIR/ca.pem signed, and show them DIR/cert.pem, "
     "whose key is DIR/key.pem",
     COMPLETE_PATH, NULL},
    {"group-output-by-host", 'p', .help = "Name folders HOST/SESSION-DATE (the default)"},
    {"group-output-by-session", 's', .help = "Name folders SESSION/HOST-DATE"},
    {"disallow-clear", 'x', .help = "Refuse `sillage clear` for the sessions that stream here"},
    {"quota", 0, "LIMIT",
     .help = "The most that one host may keep here: a size, `unlimited`, or a share of what it "
             "holds plus what is free (default: " DEFAULT_QUOTA ")"},
    {"background", 'b', .help = "Go into the background once it listens"},
    {"daemonize", 'd', .help = "The same, and let go of the terminal"},
    {"sig-parent", 'S', .help = "Send SIGUSR1 to the parent once it listens"},
    {"pid-file", 'P', "FILE", "Keep the relay's process id in FILE while it runs", COMPLETE_PATH,
     NULL},
    {"pidfile", 0, "FILE", "The same", COMPLETE_PATH, NULL},
    {"working-directory", 'w', "DIR", "Change to DIR first", COMPLETE_PATH, NULL},
    {"fd-pool-size", 0, "COUNT", .help = "Keep at most COUNT files and connections open"},
    {"config", 'f', "FILE", "Read more options from the [relayd] section of an INI file",
     COMPLETE_PATH, NULL},
    {"verbose", 'v', .help = "Tell when each sender comes and goes"},
    {"list-options", .help = "Print the names of these options"},
    {"version", 'V', .help = "Print the version"},
    {"group", 'g', "GROUP",
     .refusal = "It opens LTTng's health socket to a group, and this relay has no such socket."},
    {0},
};

const struct command relay_command = {
    .name = "relay",
    .synopsis = "[OPTION]...",
    .summary = "Receive traces from other machines, and serve live viewers",
    .description = "Stores the sessions that were created with `--set-url net://HOST` or `--live`. "
                   "It listens on loopback unless given an address, such as "
                   "--control-port=tcp://0.0.0.0:5342. Add --tls on any network that others share.",
    .options = options,
    .program = "sillage-relay",
};
