"""Between the engine's values and the messages of protos/. Servers and clients share this."""
