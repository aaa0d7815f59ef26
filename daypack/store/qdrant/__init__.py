"""The store for several machines. Importing any module here imports qdrant-client, which takes seconds."""
