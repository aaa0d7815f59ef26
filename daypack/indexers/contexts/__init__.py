"""A sentence or two from a language model that places each chunk in its document. Only ever written on request."""
