"""The stubs that scripts/stubs makes of protos/."""
