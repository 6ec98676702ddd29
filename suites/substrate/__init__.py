EARLY_READY = "agent-substrate/substrate#3414"
