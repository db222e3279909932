"""`python -m separatrix` is the `separatrix` command."""

from separatrix.cli.main import main

if __name__ == "__main__":
    main()
