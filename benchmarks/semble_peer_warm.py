"""semble's warm query time. `benchmarks.semble_peer` runs this in semble's interpreter: FOLDER QUERY..."""

import sys

from benchmarks.peers import time_queries

if __name__ == "__main__":
    from semble import SembleIndex

    folder, *queries = sys.argv[1:]
    index = SembleIndex.from_path(folder)
    print(time_queries(lambda query: index.search(query, top_k=10), queries)[0])
