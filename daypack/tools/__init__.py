"""The six tools, each defined once for every interface."""
