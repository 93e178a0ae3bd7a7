"""The full-wave simulator, served on loopback over the real radios' protocols and with their faults."""

#: Each radio's module and class.
EMULATORS = {
    "pluto": ("iiod", "PlutoEmulator"),
    "fmcomms5": ("iiod", "Fmcomms5Emulator"),
    "kraken": ("heimdall_v1", "HeimdallV1"),
    "kraken2": ("heimdall_v2", "HeimdallV2"),
}
FAULTS = ("overflow", "slip", "stall", "disconnect", "short", "garbled")
