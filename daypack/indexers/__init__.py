"""From a source to chunks in the store. The store's only writer."""
