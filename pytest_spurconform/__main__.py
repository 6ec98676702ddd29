import sys

from pytest_spurconform.cli import main

sys.exit(main())
