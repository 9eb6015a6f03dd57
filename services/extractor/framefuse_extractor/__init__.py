"""The extractor service: it decodes video."""
