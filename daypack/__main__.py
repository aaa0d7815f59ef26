import sys

from daypack.api.cli import main

if __name__ == "__main__":
    sys.exit(main())
